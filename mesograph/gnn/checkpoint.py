"""A training run's state in one safetensors file."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from mesograph.gnn import devices
from mesograph.gnn.optimiser import AdamW


@dataclass
class Run:
    """Mean loss by epoch, and the best weights so far. `validation` starts with the untrained model's loss."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    best_epoch: int = 0
    best: dict[str, Tensor] = field(default_factory=dict, repr=False)


def save(path: Path, model: nn.Module, optimiser: AdamW, run: Run) -> None:
    moments = {f"optimiser {number}": state for number, state in enumerate(optimiser.state)}
    parts = {"model": model.state_dict(), "best": run.best, **moments}
    tensors = {
        f"{part}/{name}": value.detach().to("cpu", copy=True).contiguous()
        for part, values in parts.items()
        for name, value in values.items()
    }
    write(path, tensors, {"run": json.dumps([run.training, run.validation, run.best_epoch])})


def write(path: Path | None, tensors: dict[str, Tensor], notes: dict[str, str] | None = None) -> None:
    """Replace the file in one step, so that a kill leaves either the old checkpoint or the new."""
    if path and not devices.rank():
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(tensors, draft := path.with_suffix(".draft"), notes)
        draft.replace(path)


def _shapes(state: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in state.items()}


def restore(path: Path | None, model: nn.Module, optimiser: AdamW) -> Run | None:
    """Put a checkpoint's state into the model and optimiser. None where there is none for a model of this shape."""
    if path is None or not path.exists():
        return None
    parts: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as file:
        training, validation, best_epoch = json.loads(file.metadata()["run"])
        for key in file.keys():  # noqa: SIM118 (not a dict)
            part, name = key.split("/", 1)
            parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
    if _shapes(parts["model"]) != _shapes(model.state_dict()):
        return None
    model.load_state_dict(parts.pop("model"))
    best = parts.pop("best", {})
    for part, state in parts.items():
        for name, value in state.items():
            optimiser.state[int(part.split()[1])][name].copy_(value)
    return Run(training, validation, best_epoch, best)
