"""Making a trained model smaller: narrower filters, then pruning, while it learns from the original."""

import copy
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from torch import Tensor, nn

from mesograph.gnn import devices
from mesograph.gnn.batches import Batch
from mesograph.gnn.filters import ACTIVATIONS, Basis
from mesograph.gnn.network import Network
from mesograph.gnn.objective import Objective, errors
from mesograph.gnn.stages import RATE, Stages

PRUNED = ("first", "second", "out", "skip", "adaptation", "departure", "loading", "rest", "matching")
"""A pruned departure leaves its connection with the weight that the anatomy suggests."""
TEACHING, PRUNINGS = 0.5, 4


def _counted(network: Network) -> dict[str, Tensor]:
    """Each parameter of the modules that a forecast reads, as a mask of its entries that are in use."""
    heard = torch.zeros(network.basis.first.shape[2], dtype=torch.bool, device=network.device)
    for face in network.interfaces:
        heard[face.columns] = True
    return {
        name: (value != 0) & (heard if name.endswith(("first", "skip")) else True)
        for name, value in network.named_parameters()
        if not name.endswith("readout")
    }


def size(network: Network) -> int:
    """The number of non-zero parameters in the filters and interfaces."""
    return sum(int(used.sum()) for used in _counted(network).values())


@dataclass
class Apprentice(Objective):
    """Aims between the data and a `teacher`'s forecast, if it has one. Entries that are not `kept` stay 0."""

    teacher: Objective | None = None
    kept: dict[str, Tensor] = field(default_factory=dict)

    def loss(self, batch: Batch, progress: float) -> Tensor:
        self.mask()
        if self.teacher:
            with torch.no_grad():
                batch = replace(batch, change=batch.change.lerp(self.teacher.forecast(batch).float(), TEACHING))
        return super().loss(batch, progress)

    def after_epoch(self, progress: float) -> None:
        self.mask()

    @torch.no_grad()
    def mask(self) -> None:
        for name, kept in self.kept.items():
            self.model.get_parameter(name).mul_(kept)

    def prune(self, budget: int) -> None:
        """Keep the entries whose loss would cost most: their square times their gradient's mean square."""
        used = _counted(self.model)
        values = {name: self.model.get_parameter(name).requires_grad_() for name in used if name.endswith(PRUNED)}
        cost = {name: torch.zeros_like(value) for name, value in values.items()}
        for draw in self.batches(np.random.default_rng(0)):
            batch = devices.send(self.load(draw), self.model.device)
            forecast = self.forecast(batch)
            # With random residuals, the squared gradient estimates the curvature whether or not the fit is good.
            loss = errors(forecast, replace(batch, change=forecast.detach() + torch.randn_like(forecast))).sum()
            gradients = torch.autograd.grad(loss, list(values.values()), materialize_grads=True)
            for (name, value), gradient in zip(values.items(), gradients, strict=True):
                cost[name] += (value.detach() * gradient).square()
        room = max(0, budget - sum(int(mask.sum()) for name, mask in used.items() if name not in values))
        ranked = torch.cat([each.flatten() for each in cost.values()]).sort(descending=True).values
        self.kept = {name: each > ranked[min(room, len(ranked) - 1)] for name, each in cost.items()}
        self.mask()


def narrowed(basis: Basis, share: float) -> Basis:
    """The same filters with about the square root of `share` of their units: the most used ones of each activation."""
    (filters, deep, width), kinds = basis.second.shape, len(ACTIVATIONS)
    narrow = copy.deepcopy(basis)
    use = basis.unit_gate * basis.out.norm(dim=1)
    use[:, :width] += basis.unit_gate[:, :width] * (basis.second * use[:, width:, None]).norm(dim=1)
    near = use[:, :width].view(filters, kinds, -1).topk(int(np.ceil(width / kinds * share**0.5))).indices.sort().values
    near = (near + torch.arange(kinds, device=near.device)[:, None] * (width // kinds)).flatten(1)
    far = use[:, width:].topk(int(np.ceil(deep * share**0.5))).indices
    both = torch.cat([near, far + width], 1)
    for name, value in {
        "first": basis.first.take_along_dim(near[:, :, None], 1),
        "first_bias": basis.first_bias.take_along_dim(near[:, :, None], 1),
        "second": basis.second.take_along_dim(far[:, :, None], 1).take_along_dim(near[:, None], 2),
        "second_bias": basis.second_bias.take_along_dim(far[:, :, None], 1),
        "out": basis.out.take_along_dim(both[:, None], 2),
        "unit_gate": basis.unit_gate.take_along_dim(both, 1),
    }.items():
        setattr(narrow, name, nn.Parameter(value.detach()))
    return narrow


def distilled(stages: Stages, teacher: Network, share: float) -> Network:
    """A copy of `teacher` with at most `share` of its parameters."""
    student = Network(narrowed(teacher.basis, share), copy.deepcopy(teacher.interfaces))
    task = Apprentice(student, stages.animals, ("gate",), teacher=Objective(teacher, stages.animals))
    return _shrink(stages, task, int(share * size(teacher)))


def from_scratch(stages: Stages, like: Network) -> Network:
    """The control: a new network of the same shape, size and domains, trained as long on the data alone."""
    filters, deep, width = like.basis.second.shape
    network = stages.start(filters, shape=(width // len(ACTIVATIONS), deep))
    for face, other in zip(network.interfaces, like.interfaces, strict=True):
        face.assign(other.member, other.share, other.filter)
    return _shrink(stages, Apprentice(network, stages.animals, ("gate",)), size(like))


def _shrink(stages: Stages, task: Apprentice, budget: int) -> Network:
    stages.run(task, "Narrowing", 3, RATE, 0.5)
    for step, target in enumerate(np.geomspace(max(size(task.model), 1), max(budget, 1), PRUNINGS + 1)[1:], 1):
        with devices.seeded(stages.seed + step):
            task.prune(budget if step == PRUNINGS else int(target))
        task.validated = step == PRUNINGS
        stages.run(task, "Pruning", *((12, RATE / 2, 0.03) if task.validated else (2, RATE / 2, 0.5)))
    return task.model
