"""The training loop: seeded epochs, stopping on validation, checkpoints, mixed precision and several processes."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mesograph.gnn import devices
from mesograph.gnn.checkpoint import Run, restore, save
from mesograph.gnn.optimiser import AdamW
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import track
from mesograph.schema.threads import prefetch


@dataclass(frozen=True)
class Schedule:
    """How long and how fast to train.

    The learning rate falls along a cosine to `final_rate` of itself. Training stops once validation has not improved
    for `patience` epochs. With a `checkpoint` file, a run that was killed resumes from it and ends as it would have.
    """

    epochs: int = 100
    learning_rate: float = 1e-2
    final_rate: float = 0.1
    weight_decay: float = 0.0
    clip: float = 5.0
    patience: int = 10
    seed: int = 0
    device: str = "auto"
    checkpoint: Path | None = None
    checkpoint_seconds: float = 5.0
    description: str = "Training"


class Task:
    """What to train. Subclasses give `model`, `batches` and `loss`; the rest is optional.

    Whatever changes during training must be a parameter or buffer of `model`, so that checkpoints hold it.
    """

    model: nn.Module

    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch's batches, or cheap descriptions of them that `load` fills in."""
        raise NotImplementedError

    def load(self, batch: Any) -> Any:
        """Fill in a batch. Runs ahead of training, in another thread; tensors in the result go to the device."""
        return batch

    def loss(self, batch: Any, progress: float) -> Tensor:
        """The scalar to minimise. `progress` runs from 0 to 1 over the schedule."""
        raise NotImplementedError

    def validate(self) -> float | None:
        """The held-out loss, by which the best epoch is kept. None keeps the last epoch."""
        return None

    def after_epoch(self, progress: float) -> None:
        """Updates that take no gradient. Runs before `validate`."""

    def parameter_groups(self) -> list[dict[str, Any]]:
        """AdamW's groups. A group's `rate`, if it has one, multiplies the learning rate."""
        return [{"params": [p for p in self.model.parameters() if p.requires_grad]}]


class _Objective(nn.Module):
    """A task's loss as a module, which is what DistributedDataParallel wraps."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.model, self.loss = task.model, task.loss

    def forward(self, batch: Any, progress: float) -> Tensor:
        return self.loss(batch, progress)


def fit(task: Task, schedule: Schedule) -> Run:
    """Train `task.model` in place, leave it on the device with its best weights, and return the losses by epoch."""
    device = devices.choose(schedule.device)
    model = task.model.to(device)
    optimiser = AdamW(task.parameter_groups(), schedule.weight_decay)
    run = restore(schedule.checkpoint, model, optimiser) or _start(task)
    objective = devices.replicate(_Objective(task), device)
    saved = time.monotonic()
    for epoch in track(range(len(run.training), schedule.epochs), schedule.description):
        if run.validation and epoch - run.best_epoch >= schedule.patience:
            break
        run.training.append(_train_epoch(task, objective, optimiser, schedule, epoch, device))
        with torch.no_grad():
            model.eval()
            task.after_epoch((epoch + 1) / schedule.epochs)
        _validate(task, run)
        if schedule.checkpoint and time.monotonic() - saved >= schedule.checkpoint_seconds:
            save(schedule.checkpoint, model, optimiser, run)
            saved = time.monotonic()
    if schedule.checkpoint:
        save(schedule.checkpoint, model, optimiser, run)
    if run.best:
        model.load_state_dict(run.best)
    model.eval()
    return run


def _start(task: Task) -> Run:
    """The untrained model counts as epoch 0, so that training which only does harm changes nothing."""
    run = Run()
    _validate(task, run)
    return run


@torch.no_grad()
def _validate(task: Task, run: Run) -> None:
    task.model.eval()
    loss = task.validate()
    if loss is None:
        return
    loss = devices.average(torch.tensor(loss, dtype=torch.float64)).item()
    if not run.validation or loss < run.validation[run.best_epoch]:
        run.best_epoch = len(run.training)
        run.best = {name: value.detach().clone() for name, value in task.model.state_dict().items()}
    run.validation.append(loss)


def _train_epoch(
    task: Task, objective: nn.Module, optimiser: AdamW, plan: Schedule, epoch: int, device: torch.device
) -> float:
    rng = np.random.default_rng([plan.seed, epoch])
    batches = devices.share(task.batches(rng))
    loaded = prefetch(lambda batch: devices.send(task.load(batch), device), batches)
    total = torch.zeros((), device=device)
    task.model.train()
    with devices.seeded(int(rng.integers(2**31)) + devices.rank()):
        for step, batch in enumerate(track(loaded, f"Epoch {epoch + 1}", len(batches))):
            progress = (epoch + step / len(batches)) / plan.epochs
            decay = plan.final_rate + (1 - plan.final_rate) * (1 + math.cos(math.pi * progress)) / 2
            with devices.mixed_precision(device):
                loss = objective(batch, progress)
            task.model.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(optimiser.parameters, plan.clip, foreach=True)
            optimiser.step(plan.learning_rate * decay)
            total += loss.detach()
    mean = devices.average(total).item() / len(batches)
    if not math.isfinite(mean):
        raise MesographError(f"Training diverged in epoch {epoch + 1}. Check the inputs for huge values.")
    return mean
