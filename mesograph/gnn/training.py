"""Training a mesoscale model on a connectome and one or more recordings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.sparse import csr_array

from mesograph.gnn import devices
from mesograph.gnn.batches import Animal
from mesograph.gnn.distillation import distilled, from_scratch, size
from mesograph.gnn.domains import Assignment, given_domains, stability
from mesograph.gnn.filters import Basis
from mesograph.gnn.hints import hints
from mesograph.gnn.model import Subject, Trained
from mesograph.gnn.network import Network
from mesograph.gnn.objective import Objective
from mesograph.gnn.scores import assess
from mesograph.gnn.spheres import Spheres
from mesograph.gnn.stages import Stages
from mesograph.gnn.weights import connection_weights
from mesograph.gnn.wiring import Wiring
from mesograph.schema.circuit import Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.model import Model, Settings
from mesograph.schema.progress import stage
from mesograph.schema.recording import Recording


@dataclass(frozen=True, eq=False)
class Outcome:
    """A model with what was found on the way. `stability` and `errors` have a row a source, the animals one after
    another; `errors` is the test error of the model and of repeating the last frame. `weights` is by animal."""

    model: Trained
    animals: list[Animal]
    assignment: Assignment
    stability: np.ndarray
    weights: list[pd.DataFrame]
    scores: pd.DataFrame
    behaviour: pd.DataFrame
    errors: np.ndarray


def train(
    circuit: Circuit,
    recordings: Sequence[Recording],
    settings: Settings,
    *,
    domains: pd.DataFrame | None = None,
    features: Sequence[pd.DataFrame | None] = (),
    basis: Basis | None = None,
    device: str = "auto",
    checkpoints: Path | None = None,
) -> Outcome:
    """Learn the domains (Plan II), or take them from `domains`, a table of `neuron` and `domain` (Plan I).

    `features` has, for each recording, a row a source of numbers that may tell the filters apart. With a `basis`, only
    the interfaces are fitted.
    """
    devices.choose(device)
    with stage("Tracing the wiring"):
        subjects = [Subject.of(each, Wiring.of(circuit, each), settings.state) for each in recordings]
        animals = [subject.animal(each, settings.horizon) for subject, each in zip(subjects, recordings, strict=True)]
    for subject, animal in zip(subjects, animals, strict=True):
        animal.activity.check(subject.name, settings.horizon)
    stages = Stages(animals, settings.seed, settings.effort, device, checkpoints, ("basis",) if basis else ())
    if domains is None:
        network, assignment, steadiness = _learn(stages, circuit, settings, features, basis)
    else:
        assignment = given_domains([subject.wiring for subject in subjects], *_members(circuit, domains))
        network, steadiness = stages.start(1), stability(assignment.strongest(), [])
        stages.share_one_filter(network, len(assignment.modules))
    assignment.apply(network)
    stages.refine(network, 15 if domains is None else 30)
    return conclude(network, subjects, animals, recordings, assignment, steadiness)


def distill(
    teacher: Trained, described: Model, recordings: Sequence[Recording], share: float, settings: Settings, device: str
) -> tuple[Outcome, pd.DataFrame]:
    """A model with `share` of the teacher's parameters, and size against skill for it, the teacher and a control."""
    animals = [s.animal(each, teacher.horizon) for s, each in zip(teacher.subjects, recordings, strict=True)]
    stages = Stages(animals, settings.seed, settings.effort, device)
    student = distilled(stages, teacher.network.to(devices.choose(device)), share)
    if size(student) > share * size(teacher.network):
        least = size(student) / size(teacher.network)
        raise MesographError(f"That size is too small: biases and gates alone are {least:.2f} of the parameters.")
    control = from_scratch(replace(stages, title="From scratch: "), student)
    assignment = Assignment.of(student, described.modules.drop(columns=["domain", "sources", "skill"]))
    rest = teacher.subjects, animals, recordings, assignment, described.domains["stability"].to_numpy()
    outcome = conclude(student, *rest)
    tables = described.scores, outcome.scores, conclude(control, *rest).scores
    skill = np.array([table.loc[table["method"] == "model", "skill"].mean() for table in tables])
    gain = skill - described.scores.loc[described.scores["method"] == "model, modules off", "skill"].mean()
    sizes = {
        "model": ["original", "distilled", "from scratch"],
        "parameters": [*map(size, (teacher.network, student, control))],
    }
    return outcome, pd.DataFrame(sizes).assign(skill=skill, gain=gain, kept=gain / gain[0] if gain[0] > 0 else np.nan)


def conclude(
    network: Network,
    subjects: list[Subject],
    animals: list[Animal],
    recordings: Sequence[Recording],
    assignment: Assignment,
    steadiness: np.ndarray,
) -> Outcome:
    """Fit what runs beside trained modules, and score the whole."""
    found = [assess(network, number, *each) for number, each in enumerate(zip(animals, recordings, strict=True))]
    with stage("Reading the weights"):
        weights = connection_weights(Objective(network, animals))
    scores, behaviour = (
        pd.concat(t, ignore_index=True) for t in zip(*((a.scores, a.behaviour) for a in found), strict=True)
    )
    model = Trained(network, subjects, [each.readout for each in found])
    return Outcome(
        model, animals, assignment, steadiness, weights, scores, behaviour, np.vstack([a.errors for a in found])
    )


def _learn(
    stages: Stages, circuit: Circuit, settings: Settings, features: Sequence[pd.DataFrame | None], basis: Basis | None
) -> tuple[Network, Assignment, np.ndarray]:
    """The competition, then its repeats with other seeds, every other one on grids shifted by half a stride."""
    with stage("Laying out spheres"):
        grids = [Spheres.over(circuit, settings.radii, shifted) for shifted in (False, True)[: 1 + settings.repeats]]
        known = [
            torch.tensor(hints(animal.blocks.wiring, animal.activity, circuit.neurons, given))
            for animal, given in zip(stages.animals, features or [None] * len(stages.animals), strict=True)
        ]
    runs, sketchers = [], stages.sketch(basis)
    for number in range(1 + settings.repeats):
        run = replace(stages, seed=settings.seed + number * 2**32, title=f"Repeat {number}: ") if number else stages
        task = (run.fit_interfaces if basis else run.compete)(run.start(settings.filters, basis), sketchers, known)
        runs.append((task.model, run.draw_domains(task, grids[number % 2], settings.overlap)))
    (network, assignment), *repeats = runs
    return network, assignment, stability(assignment.strongest(), [other.strongest() for _, other in repeats])


def _members(circuit: Circuit, domains: pd.DataFrame) -> tuple[csr_array, list[str]]:
    """(neurons, domains) membership, and the domains' labels."""
    domains = domains.dropna(subset=["neuron", "domain"]).drop_duplicates(["neuron", "domain"])
    rows = circuit.neurons.index.astype(str).get_indexer(domains["neuron"].astype(str))
    if (rows < 0).any():
        raise MesographError(
            f"The domains name a neuron {domains['neuron'][rows < 0].tolist()[0]!r} that is not loaded."
        )
    if domains.empty:
        raise MesographError("No neuron has a domain. Choose another partition, or learn the domains.")
    codes, labels = pd.factorize(domains["domain"], sort=True)
    return csr_array((np.ones(len(rows)), (rows, codes)), (len(circuit.neurons), len(labels))), list(map(str, labels))
