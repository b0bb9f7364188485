"""AdamW on torch's own kernel. Its `Optimizer` class would import the compiler, which takes seconds."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adamw import adamw

_SETTINGS: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False}


class AdamW:
    """A group has `params`, and may have a `weight_decay` of its own and a `rate` that multiplies the learning rate.

    `state` has each parameter's moments and step count, by its place in `parameters`.
    """

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        self.groups = [{"rate": 1.0, "weight_decay": weight_decay, **group} for group in groups]
        self.parameters: list[Tensor] = [each for group in groups for each in group["params"]]
        self.state = [
            {"exp_avg": torch.zeros_like(each), "exp_avg_sq": torch.zeros_like(each), "step": each.new_zeros(())}
            for each in self.parameters
        ]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        states = iter(self.state)
        for group in self.groups:
            pairs = zip(group["params"], states, strict=False)
            if rows := [(each, each.grad, *state.values()) for each, state in pairs if each.grad is not None]:
                values, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
                rates = {"lr": learning_rate * group["rate"], "weight_decay": group["weight_decay"]}
                adamw(values, gradients, means, squares, [], steps, fused=True, **rates, **_SETTINGS)
