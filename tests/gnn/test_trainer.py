from dataclasses import replace

import numpy as np
import pytest
import torch

from mesograph.gnn import devices
from mesograph.gnn.optimiser import AdamW
from mesograph.gnn.trainer import Schedule, Task, fit
from mesograph.schema.errors import MesographError


class Regression(Task):
    def __init__(self, held_out_sign=1, die_at=None):
        with devices.seeded(0):
            self.x = torch.randn(64, 3)
            self.model = torch.nn.Linear(3, 1)
        self.y = self.x @ torch.tensor([[1.0], [-2.0], [0.5]])
        self.held_out_sign, self.die_at = held_out_sign, die_at

    def batches(self, rng):
        return np.split(rng.permutation(64), 4)

    def load(self, rows):
        return self.x[rows], self.y[rows]

    def loss(self, batch, progress):
        if self.die_at and progress >= self.die_at:
            raise KeyboardInterrupt
        x, y = batch
        return (self.model(x + 0.01 * torch.randn_like(x)) - y).square().mean()

    def validate(self):
        return (self.model(self.x) - self.held_out_sign * self.y).square().mean().item()


SCHEDULE = Schedule(epochs=30, learning_rate=0.1, device="cpu")


def test_finds_the_coefficients_and_leaves_the_global_random_state_alone():
    task, before = Regression(), torch.get_rng_state()
    fit(task, SCHEDULE)
    np.testing.assert_allclose(task.model.weight.detach(), [[1, -2, 0.5]], atol=0.02)
    assert torch.equal(before, torch.get_rng_state())


def test_stops_and_keeps_the_best_weights_when_validation_worsens():
    task = Regression(held_out_sign=-1)
    run = fit(task, replace(SCHEDULE, patience=3))
    assert len(run.training) == run.best_epoch + 3
    assert task.validate() == pytest.approx(min(run.validation))


def test_a_killed_run_resumes_to_the_same_weights(tmp_path):
    whole, resumed = Regression(), Regression()
    expected = fit(whole, SCHEDULE)
    saving = replace(SCHEDULE, checkpoint=tmp_path / "run.safetensors", checkpoint_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        fit(Regression(die_at=0.41), saving)
    assert saving.checkpoint.exists()
    assert fit(resumed, saving).training == expected.training
    assert torch.equal(resumed.model.weight, whole.model.weight)


def test_an_unknown_device_is_named():
    with pytest.raises(MesographError, match="no device 'cuda:99'"):
        fit(Regression(), Schedule(device="cuda:99"))


def test_the_optimiser_steps_as_torchs_does():
    ours, theirs = ([torch.nn.Parameter(torch.arange(1.0, n)) for n in (3, 4, 5)] for _ in range(2))
    optimiser = AdamW([{"params": ours[:2], "rate": 3}, {"params": []}, {"params": ours[2:], "weight_decay": 0}], 0.1)
    stock = torch.optim.AdamW([{"params": theirs[:2], "lr": 0.3}, {"params": theirs[2:], "weight_decay": 0}], 0.1)
    stock.param_groups[0]["weight_decay"] = 0.1
    for _ in range(5):
        for each in (*ours[1:], *theirs[1:]):
            each.grad = each.detach().sin()
        optimiser.step(0.1)
        stock.step()
    torch.testing.assert_close(ours, theirs)
