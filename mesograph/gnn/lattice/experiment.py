"""Train a lattice from the connectome or from random weights, and measure what its cells come to prefer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from mesograph.gnn.lattice import scenes
from mesograph.gnn.lattice.network import STARTS, LatticeNetwork, initial_weights
from mesograph.gnn.lattice.tracking import Tracker, Tracking
from mesograph.gnn.lattice.tuning import selectivity, tuning_curves
from mesograph.gnn.trainer import Schedule, fit
from mesograph.schema.errors import MesographError
from mesograph.schema.lattice import Footage, Lattice, LatticeModel
from mesograph.schema.progress import track

T4_DIRECTIONS = {"T4a": 180.0, "T4b": 0.0, "T4c": 90.0, "T4d": 270.0}
"""What the fly's T4 cells prefer, in the lattice's frame: front to back, back to front, up and down."""


@dataclass(frozen=True)
class Training:
    """How to train. An epoch is 200 clips. `delays` are further steps on types' outputs; None is `SLOW_TYPES`."""

    start: str = "connectome"
    epochs: int = 16
    seed: int = 0
    delays: Mapping[str, int] | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.epochs < 0 or self.seed < 0:
            raise MesographError(f"The epochs and the seed must be zero or more, not {self.epochs} and {self.seed}.")


def train(
    lattice: Lattice, training: Training, videos: Sequence[Footage] | None = None, checkpoints: Path | None = None
) -> tuple[Tracker, LatticeModel]:
    """Train on generated scenes, or on `videos`. Returns the network with its decoder, and what was measured.

    With a folder of `checkpoints`, a run that was interrupted goes on from where it was.
    """
    initial = initial_weights(lattice, training.start, training.seed)
    network = LatticeNetwork(lattice, initial, training.delays)
    task, before = Tracking(network, scenes.split(videos), training.seed), tuning_curves(network)
    description = f"Training from {training.start} weights"
    checkpoint = checkpoints and checkpoints / f"{training.start}-{training.seed}.safetensors"
    plan = Schedule(training.epochs, seed=training.seed, device=training.device, checkpoint=checkpoint)
    fit(task, replace(plan, description=description))
    weights = lattice.filters.assign(initial=initial, trained=network.weight.detach().cpu().numpy().astype(np.float64))
    curves = {"untrained": before, "trained": tuning_curves(network)}
    indices = {stage: selectivity(each) for stage, each in curves.items()}
    scores = task.scores() | {"weight_correlation": float(weights["initial"].corr(weights["trained"]))}
    return task.model, LatticeModel(scores, weights, _stacked(curves), _stacked(indices))


def compare(
    lattice: Lattice,
    training: Training,
    seeds: int = 3,
    videos: Sequence[Footage] | None = None,
    checkpoints: Path | None = None,
) -> pd.DataFrame:
    """Train from the connectome and from random weights with each of several seeds.

    A row for each `start`, `seed`, `stage` and `type` has its selectivity, and for T4 the degrees by which it
    `misses` the fly's direction. Rows of the trained stage also have their network's scores.
    """
    if seeds < 1:
        raise MesographError(f"A comparison needs at least one seed, not {seeds}.")
    tables = []
    for seed, start in track(list(product(range(training.seed, training.seed + seeds), STARTS)), "Runs"):
        _, model = train(lattice, replace(training, start=start, seed=seed), videos, checkpoints)
        scores = pd.DataFrame([{"stage": "trained", **model.scores}])
        tables.append(model.selectivity.merge(scores, how="left").assign(start=start, seed=seed))
    table = pd.concat(tables, ignore_index=True)
    table["misses"] = ((table["direction"] - table["type"].map(T4_DIRECTIONS) + 180) % 360 - 180).abs()
    return table.set_index(["start", "seed"]).reset_index()


def summary(comparison: pd.DataFrame) -> pd.DataFrame:
    """For each start and stage, the mean and standard deviation over seeds of T4's selectivity and of the scores.

    `as_the_fly` counts the T4 types, of four, that prefer a direction within 45° of the fly's.
    """
    t4 = comparison[comparison["type"].isin(T4_DIRECTIONS)]
    t4 = t4.assign(as_the_fly=len(T4_DIRECTIONS) * (t4["misses"] < 45))
    keys = ["start", "stage", "seed"]
    tuning = t4.groupby(keys)[["dsi", "osi", "misses", "as_the_fly"]].mean().add_prefix("t4_")
    scores = comparison.groupby(keys)[["position_error", "velocity_error", "weight_correlation"]].mean()
    runs = tuning.join(scores, how="right").melt(var_name="measure", ignore_index=False).dropna()
    return runs.groupby(["measure", "start", "stage"], sort=False)["value"].agg(mean="mean", sd="std").reset_index()


def _stacked(stages: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(stages, names=["stage", None]).reset_index(0).reset_index(drop=True)
