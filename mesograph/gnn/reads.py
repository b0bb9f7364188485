"""READS: filters compete for each source by how well they predict it."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from mesograph.gnn import devices
from mesograph.gnn.batches import Batch
from mesograph.gnn.interface import Interface
from mesograph.gnn.objective import Objective, emphasis

EVIDENCE_CHUNKS = 16
STAY_NATS, SWITCH_NATS = 2.0, 12.0
"""The evidence that a change of sign needs, and that a change of filter between states needs."""


@torch.no_grad()
def evidence(task: Objective, factors: tuple[float, ...] = (1,), chunks: int = EVIDENCE_CHUNKS) -> list[Tensor]:
    """For each animal, (factors, states, sources, filters) log likelihoods of the training frames, with a source's
    chemical weights multiplied by each factor. Module k must be filter k, as during a competition."""
    network, basis = task.model, task.model.basis
    shapes = [(3, len(factors), *face.share.shape[:2], len(basis), basis.horizon) for face in network.interfaces]
    sums = [torch.zeros(shape, device=network.device) for shape in shapes]
    frames = [torch.zeros(*shape[2:4], 1, device=network.device) for shape in shapes]
    for batch in task.cover("training", chunks):
        face, targets, features = network.interfaces[batch.animal], batch.block.targets, network.features(batch)
        during = nn.functional.one_hot(batch.state, len(face.share)).float()  # (origins, states)
        frames[batch.animal][:, targets, 0] += ((batch.weight[:, 0] > 0).float() @ during).T
        for f, factor in enumerate(factors):
            for k, module in enumerate(face.member[targets].T):
                missed = face.respond(basis, targets, module, features, factor) - batch.change
                moments = torch.stack([batch.weight, batch.weight * missed, batch.weight * missed.square()]) @ during
                sums[batch.animal][:, f, :, targets, k] += moments.permute(0, 3, 1, 2)
    found = []
    for (weight, first, second), counted in zip(sums, frames, strict=True):
        # The mean error is left out, because a source's resting level follows whichever filter takes it.
        variance = (second - first.square() / (weight + 1e-9)).clamp(min=0) + 1e-6
        found.append(devices.average(-counted / 2 * (variance.log() @ emphasis(basis.horizon, network.device))[..., 0]))
    return found


def steady(nats: Tensor) -> Tensor:
    """(states, sources, filters) evidence, pooled over the states for the sources that gain little by switching."""
    pooled = nats.sum(0)
    return torch.where((nats.amax(2).sum(0) - pooled.amax(1) > SWITCH_NATS)[:, None], nats, pooled)


def informed(nats: Tensor, hints: Tensor) -> Tensor:
    """Add a prior from (sources, features) hints: what the other sources with such features chose.

    The prior is a ridge regression that leaves each source out, so that no source confirms its own choice.
    """
    projector = hints @ torch.linalg.inv(hints.T @ hints + 3 * torch.eye(hints.shape[1], device=hints.device))
    chosen, leverage = nats.softmax(2), (projector * hints).sum(1, keepdim=True)
    expected = (projector @ (hints.T @ chosen) - leverage * chosen) / (1 - leverage)
    return nats + expected.clamp(0.03, 1).log()


def reorient(face: Interface, nats: Tensor) -> Tensor:
    """Negate the chemical weights of the sources that some filter then fits better, and return the evidence that holds.

    A sign can move between a filter and its weights, and gradients cannot carry it across. The gain must pay for the
    weights' distance from the anatomy, so signs move only where the anatomy says little about them.
    """
    face.pool_departures()
    departure, post = face.departure[face.chemical], face.post[face.chemical]
    negated = -departure - 2 * (face.suggested(slice(None)) / face.unit)[face.chemical]
    cost = (negated.square() - departure.square()) / (2 * departure.square().mean() + 0.04)
    kept, flipped = nats.amax(3).sum(1)
    better = flipped.index_add(0, post, cost, alpha=-1) > kept + STAY_NATS
    face.departure[face.chemical] = torch.where(better[post], negated, departure)
    return torch.where(better[:, None], nats[1], nats[0])


def open_competition(face: Interface, share: Tensor) -> None:
    """Make every filter a candidate for every source, with (states, sources, filters) shares."""
    filters = torch.arange(share.shape[2])
    face.assign(filters.expand(share.shape[1], -1), share, filters)


def hand_out(face: Interface, nats: Tensor) -> None:
    """Give each source, in each state, to the filter with the best of its (states, sources, filters) scores."""
    states, sources, filters = nats.shape
    face.assign(nats.argmax(2).T, torch.eye(states)[:, None].expand(-1, sources, -1), torch.arange(filters))


@dataclass
class Competition(Objective):
    """Each step trains a source under one filter, drawn by its shares. After each round the shares are renewed.

    `odds` are each animal's (states, sources, filters) log odds by the sketches. Without them, as for a new animal on
    given filters, a source's weights may also change their sign.
    """

    hints: list[Tensor] = field(default_factory=list)
    odds: list[Tensor] = field(default_factory=list)

    def answers(self, batch: Batch) -> tuple[Tensor, Tensor]:
        face, targets, features = self.model.interfaces[batch.animal], batch.block.targets, self.model.features(batch)
        share = face.share[:, targets]
        drawn = (share / torch.empty_like(share).exponential_() if self.model.training else share).argmax(2)
        answers = torch.stack([face.respond(self.model.basis, targets, module, features) for module in drawn])
        return answers, nn.functional.one_hot(batch.state, len(share)).T[:, None, None].float()

    def after_epoch(self, progress: float) -> None:
        super().after_epoch(progress)
        self.renew()

    @torch.no_grad()
    def scores(self, flips: bool = False, chunks: int = EVIDENCE_CHUNKS) -> list[Tensor]:
        """For each animal, (states, sources, filters) log odds. With `flips`, weights are reoriented first."""
        found = []
        for number, nats in enumerate(evidence(self, (1, -1) if flips else (1,), chunks)):
            nats = reorient(self.model.interfaces[number], nats) if flips else nats[0]
            nats = nats + self.odds[number].to(nats.device) if self.odds else nats
            found.append(informed(steady(nats), self.hints[number].to(nats.device)))
        return found

    @torch.no_grad()
    def renew(self) -> None:
        for face, nats in zip(self.model.interfaces, self.scores(flips=not self.odds), strict=True):
            face.share.copy_(nats.softmax(2))
