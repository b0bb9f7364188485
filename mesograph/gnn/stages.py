"""The course of training: sketch, compete, draw the domains, refine."""

import copy
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from mesograph.gnn import devices
from mesograph.gnn.batches import Animal
from mesograph.gnn.domains import Assignment, learned_domains
from mesograph.gnn.filters import Basis, adaptive
from mesograph.gnn.interface import Interface
from mesograph.gnn.network import Network
from mesograph.gnn.objective import ROUND_STEPS, Objective
from mesograph.gnn.reads import Competition, hand_out, open_competition, steady
from mesograph.gnn.seeding import seed_filters, seed_weights
from mesograph.gnn.sketches import Sketcher
from mesograph.gnn.spheres import Spheres
from mesograph.gnn.trainer import Schedule, fit
from mesograph.gnn.weights import neuron_flow
from mesograph.schema.progress import stage

RATE, COMPLEXITY = 0.012, 0.02
EVENNESS = 0.1
HELD = ("impedance", "gate", "rawness", "matching")
"""These would let one filter pass for another, so they wait until the competition is over."""


@dataclass
class Stages:
    """Runs the trainer stage after stage. Each has its own checkpoint in `folder`. `effort` scales their lengths."""

    animals: list[Animal]
    seed: int = 0
    effort: float = 1.0
    device: str = "auto"
    folder: Path | None = None
    frozen: tuple[str, ...] = ()
    title: str = ""
    done: int = 0

    def run(self, task: Objective, description: str, rounds: int, rate: float, final_rate: float) -> None:
        self.done += 1
        # A round visits every block, and the filters, which all blocks share, need no more steps for there being more.
        length = max(1, sum(len(animal.blocks) for animal in self.animals) / ROUND_STEPS)
        rounds = max(1, round(rounds * self.effort * (len(self.animals) / length) ** 0.5))
        checkpoint = self.folder and self.folder / f"{self.seed}-{self.done}.safetensors"
        seed, patience = 1000 * self.seed + self.done, max(4, rounds // 3)
        settings = Schedule(rounds, rate, final_rate, patience=patience, seed=seed, device=self.device)
        task.frozen += self.frozen
        fit(task, replace(settings, checkpoint=checkpoint, description=self.title + description))

    def start(self, filters: int, basis: Basis | None = None, shape: tuple[int, ...] = ()) -> Network:
        """A network whose filters all forecast from a source's own history, or one on a given basis."""
        horizon = self.animals[0].horizon
        with devices.seeded(self.seed):
            network = Network(
                basis or Basis(filters, horizon, *shape), [new_interface(animal) for animal in self.animals]
            )
        network.to(devices.choose(self.device))
        if basis is None:
            network.basis.adaptation.data[:] = network.basis.history[:] = own_history_weights(
                Objective(network, self.animals)
            )
        return network

    def sketch(self, basis: Basis | None) -> list[Sketcher]:
        """Sketches are small and are made on the CPU, whatever the device."""
        with devices.seeded(self.seed):
            basis = copy.deepcopy(basis).cpu() if basis else Basis(1, self.animals[0].horizon)
        return [
            Sketcher(animal, new_interface(animal), basis, self.folder and self.folder / f"sketch-{number}")
            for number, animal in enumerate(self.animals)
        ]

    def compete(self, network: Network, sketchers: list[Sketcher], hints: list[Tensor]) -> Competition:
        """Each filter learns from the sources that the sketches give it, and then all compete for every source."""
        with stage("Finding the functions"):
            odds = seed_filters(network, sketchers, self.seed, self.effort)
        for face, nats in zip(network.interfaces, odds, strict=True):
            hand_out(face, steady(nats))
        self.run(Objective(network, self.animals, (*HELD, "departure", "polarity")), "Seeding filters", 4, RATE, 0.5)
        for face, nats in zip(network.interfaces, odds, strict=True):
            open_competition(face, steady(nats).softmax(2))
        task = Competition(network, self.animals, HELD, hints=hints, odds=odds)
        self.run(task, "Filters compete", 2, RATE / 2, 0.3)
        return task

    def fit_interfaces(self, network: Network, sketchers: list[Sketcher], hints: list[Tensor]) -> Competition:
        """The competition among given filters. The size of each source's weights is held to the anatomy's."""
        for face, sketcher in zip(network.interfaces, sketchers, strict=True):
            seed_weights(face, sketcher, torch.where(sketcher.odds < 0, -1.0, 1.0))
            open_competition(face, torch.ones(sketcher.states, len(face.rest), len(network.basis)))
        task = Competition(network, self.animals, HELD, evenness=EVENNESS, hints=hints)
        task.renew()
        self.run(task, "Fitting interfaces", 6, 0.01, 0.3)
        return task

    def draw_domains(self, task: Competition, spheres: Spheres, overlap: bool) -> Assignment:
        """Filters that won no source are dropped first, unless they were given."""
        scores = task.scores(chunks=32)
        if "basis" not in self.frozen:
            used = torch.cat([nats.argmax(2).flatten() for nats in scores]).unique()
            task.model.basis.keep(used)
            scores = [nats[:, :, used] for nats in scores]
        for face, nats in zip(task.model.interfaces, scores, strict=True):
            hand_out(face, nats)
        flow = neuron_flow(Objective(task.model, self.animals), spheres.held.shape[0])
        wirings = [animal.blocks.wiring for animal in self.animals]
        return learned_domains(wirings, [nats.cpu().numpy() for nats in scores], flow, spheres, overlap, self.seed)

    def share_one_filter(self, network: Network, filters: int) -> None:
        """Train one network for the whole tissue and give each domain a copy, as a small one has too few sources."""
        self.run(Objective(network, self.animals, ("impedance", "gate"), validated=True), "One filter", 8, 0.01, 0.5)
        network.basis.keep(torch.zeros(filters, dtype=torch.long))

    def refine(self, network: Network, rounds: int) -> None:
        task = Objective(network, self.animals, complexity=COMPLEXITY, validated=True)
        self.run(task, "Refining modules", rounds, 0.007, 0.03)


def new_interface(animal: Animal) -> Interface:
    activity = animal.activity
    return Interface(
        animal.blocks.wiring, activity.scale, len(activity.stimulus), len(animal.behaviour), animal.horizon
    )


@torch.no_grad()
def own_history_weights(task: Objective) -> Tensor:
    """(horizon, features): the least-squares weights of the filters' skip path from a source's own trends."""
    gram, product = torch.zeros(()), torch.zeros(())
    for batch in task.cover("training", 64 if len(task.animals[0].blocks) < 8 else 4):
        x, weight, change = (
            part.transpose(0, 1).flatten(1) for part in (adaptive(batch.own), batch.weight, batch.change)
        )
        gram = gram + torch.stack([(x * row) @ x.T for row in weight]).double()
        product = product + ((weight * change) @ x.T).double()
    damping = 1e-3 * gram.diagonal(dim1=1, dim2=2).mean() * torch.eye(gram.shape[1], device=gram.device)
    return devices.average(torch.linalg.solve(gram + damping, product).float().contiguous())
