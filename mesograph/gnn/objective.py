"""What the functional modules minimise, as a task for the trainer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mesograph.gnn import devices
from mesograph.gnn.batches import CHUNK, Animal, Batch, Draw
from mesograph.gnn.kernels import MOODS
from mesograph.gnn.network import Network
from mesograph.gnn.trainer import Task

ROUND_STEPS = 25
"""The trainer's epoch is a round of this many steps, or of one for each block where there are more blocks."""
BATCH_SAMPLES = 6000

BEHAVIOUR, PRIOR, IMPEDANCE, DECAY = 0.02, 2.0, 0.01, 0.02
"""Weights of the loss's lesser terms. Forecasting as badly as repeating the last frame costs about 1."""

_GROUPS = {
    **dict.fromkeys(["first", "second", "out", "skip", "adaptation"], "filters"),
    **dict.fromkeys(["departure", "polarity", "loading"], "connections"),
    **dict.fromkeys(["rest", "readout", "matching"], "sources"),
    **dict.fromkeys(["unit_gate", "part_gate"], "gates"),
}


@dataclass
class Objective(Task):
    """The loss has four parts: the tissue's forecast of activity and behaviour, each module's forecast of its own
    sources, the filters' complexity, and sparsity. Parameters whose names start or end with one of `frozen` stay.

    `evenness` holds the size of each source's weights to the anatomy's, so that sources with different functions cannot
    share a filter by using different parts of its range.
    """

    model: Network
    animals: list[Animal]
    frozen: tuple[str, ...] = ()
    complexity: float = 0.0
    evenness: float = 0.0
    validated: bool = False

    def batches(self, rng: np.random.Generator) -> list[Draw]:
        blocks = [(a, b) for a, animal in enumerate(self.animals) for b in range(len(animal.blocks))]
        draws = []
        for a, b in rng.permutation(blocks * -(-ROUND_STEPS // len(blocks))).tolist():
            animal = self.animals[a]
            # In a large tissue a block comes up once a round, so it gets more frames when it does.
            chunks = max(BATCH_SAMPLES // (CHUNK * len(animal.activity.z)), min(8, len(animal.blocks) // 6))
            chunks = int(np.clip(chunks, 2, 16))
            draws.append(Draw(a, b, "training", animal.sample(rng, chunks), int(rng.integers(2**31))))
        return draws

    def load(self, batch: Draw) -> Batch:
        return self.animals[batch.animal].load(batch)

    def answers(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What each of a target's modules forecasts, and its share: see `Network.answers`."""
        return self.model.answers(batch.animal, batch.block.targets, self.model.features(batch), batch.state)

    def forecast(self, batch: Batch) -> Tensor:
        answers, shares = self.answers(batch)
        return (answers * shares).sum(0)

    def loss(self, batch: Batch, progress: float) -> Tensor:
        self.model.basis.bound_gates()
        answers, shares = self.answers(batch)
        forecast = (answers * shares).sum(0)
        missed = errors(forecast, batch).mean()
        if len(answers) > 1:  # with one module a source, the modules' own errors are the tissue's
            missed = (missed + (errors(answers, batch) * shares[:, :, 0]).sum(0).mean()) / 2
        loss = missed + self._behaviour(forecast, batch) + self._sparsity(batch)
        return loss + self.complexity * self.model.basis.complexity().mean() if self.complexity else loss

    def _behaviour(self, forecast: Tensor, batch: Batch) -> Tensor | float:
        if not len(batch.behaviour):
            return 0.0
        readout = self.model.interfaces[batch.animal].readout[batch.block.targets]
        missed = readout.T @ (batch.own[:, MOODS] + forecast[:, -1]) - batch.behaviour
        return BEHAVIOUR * (missed.square() * (batch.weight[:, -1].amax(0) > 0)).mean()

    def _sparsity(self, batch: Batch) -> Tensor:
        """Priors that hold weights near the anatomy's, weighing less the more frames there are."""
        face, block = self.model.interfaces[batch.animal], batch.block
        departures = face.departure.index_select(0, torch.cat([block.inputs.connections, block.relay.connections]))
        size = departures.square().sum() + face.loading[block.targets].abs().sum()
        samples = self.animals[batch.animal].activity.frames * len(batch.own)
        loss = PRIOR * size / samples + IMPEDANCE * face.impedance.square().mean()
        return loss + self.evenness * face.gains(block).square().mean() if self.evenness else loss

    def cover(self, part: str, most: int) -> Iterator[Batch]:
        """Batches over a split, or over `most` chunks of it."""
        for a, animal in enumerate(self.animals):
            starts = animal.tiles(part, most)
            for b in range(len(animal.blocks)):
                for some in np.array_split(starts, -(-len(starts) // 8)):
                    yield devices.send(animal.load(Draw(a, b, part, some)), self.model.device)

    @torch.no_grad()
    def source_errors(self, part: str, most: int = 24, centred: bool = False) -> Tensor:
        """Each source's error on a split, the animals one after another. `centred` forgives a constant error."""
        self.model.eval()
        totals = [face.rest.new_zeros(len(face.rest)) for face in self.model.interfaces]
        for batch in self.cover(part, most):
            forecast = self.forecast(batch)
            if centred:
                bias = ((forecast - batch.change) * batch.weight).sum(2) / (batch.weight.sum(2) + 1e-9)
                forecast = forecast - bias[:, :, None]
            totals[batch.animal][batch.block.targets] += errors(forecast, batch).sum(1)
        return devices.average(torch.cat(totals))

    def after_epoch(self, progress: float) -> None:
        self.model.basis.bound_gates()

    def validate(self) -> float | None:
        if not self.validated:
            return None
        error = self.source_errors("validation").mean()
        return float(error * (1 + self.complexity * self.model.basis.complexity().mean()))

    def parameter_groups(self) -> list[dict[str, Any]]:
        # Adam takes far longer steps with a parameter whose block comes up seldom.
        seldom = max(len(animal.blocks) for animal in self.animals) ** -0.5
        settings: dict[str, dict[str, Any]] = {
            "filters": {"weight_decay": DECAY},
            "connections": {"rate": 3 * seldom},
            "sources": {"rate": 0.2 * seldom},
            "gates": {"rate": 3},
            "other": {},
        }
        groups = {kind: {"params": [], **chosen} for kind, chosen in settings.items()}
        for name, value in self.model.named_parameters():
            value.requires_grad_(not name.startswith(self.frozen) and not name.endswith(self.frozen))
            if value.requires_grad:
                groups[_GROUPS.get(name.rsplit(".", 1)[1], "other")]["params"].append(value)
        return list(groups.values())


def emphasis(horizon: int, device: torch.device) -> Tensor:
    """(horizon, 1) weights: most on the next frame, which tests each module alone, and on the last, which is scored."""
    weights = torch.full((horizon, 1), 0.2 / horizon, device=device)
    weights[0] += 0.4
    weights[-1] += 0.4
    return weights


def errors(forecast: Tensor, batch: Batch) -> Tensor:
    """(..., targets, origins) weighted squared errors of (..., targets, horizon, origins) forecasts."""
    weight = batch.weight * emphasis(batch.weight.shape[1], batch.weight.device)
    return ((forecast - batch.change).square() * weight).sum(-2)
