"""Running the modules forward from given frames, on their own output once the data ends."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from mesograph.gnn import devices
from mesograph.gnn.activity import Activity
from mesograph.gnn.batches import Animal
from mesograph.gnn.blocks import Block
from mesograph.gnn.filters import adaptive
from mesograph.gnn.kernels import WINDOW, own_history
from mesograph.gnn.network import Network
from mesograph.schema.progress import track

SAMPLES = 2**14
"""Sources times origins that run together."""
MARGIN = 3.0
"""How many spreads a rollout may stray outside the range of its window and the training frames."""


@dataclass(frozen=True)
class Window:
    """A block's last WINDOW frames. `own` is (targets, origins, WINDOW). What it heard is (frames, origins, targets,
    channels): the frames of `past`, less as many as are `recent`, so that a new frame copies none of the old ones."""

    own: Tensor
    past: Tensor
    recent: Tensor

    def then(self, own: Tensor, heard: Tensor) -> "Window":
        """A frame later, given (targets, origins) traces and what was heard, as (targets, channels, origins)."""
        own, recent = (
            torch.cat([self.own[..., 1:], own[..., None]], 2),
            torch.cat([self.recent, heard.permute(2, 0, 1)[None]]),
        )
        return Window(own, self.past, recent) if len(recent) < WINDOW else Window(own, recent, recent[:0])

    def features(self, taps: Tensor) -> Tensor:
        """(targets, features, origins), as `Network.features` gives them."""
        older, newer = taps.flip(1).tensor_split([WINDOW - len(self.recent)], 1)
        heard = torch.addmm(older @ self.past[len(self.recent) :].flatten(1), newer, self.recent.flatten(1))
        return torch.cat(
            [own_history(self.own), heard.view(len(taps), *self.past.shape[1:]).permute(2, 3, 0, 1).flatten(1, 2)], 1
        )


class Rollout:
    """The state of a tissue at several origins: for each block, a window of its traces and of what they heard."""

    def __init__(self, network: Network, number: int, animal: Animal, origins: np.ndarray) -> None:
        self.network, self.number, self.animal = network, number, animal
        self.device = network.device
        self.blocks: list[Block] = [devices.send(animal.blocks.cut(b), self.device) for b in range(len(animal.blocks))]
        windows = animal.activity.before(origins[:, None], np.arange(WINDOW)[::-1])
        frames, place = np.unique(windows, return_inverse=True)
        z, lags = self.tensor(animal.activity.z[:, frames]), self.tensor(place)
        pasts = (heard.permute(2, 0, 1).contiguous()[lags.T] for heard in self._heard(z, frames))
        own = z[:, lags]
        self.windows = [Window(own[b.targets], past, past[:0]) for b, past in zip(self.blocks, pasts, strict=True)]
        low, high = (self.tensor(bound)[:, None] for bound in animal.activity.extremes)
        self.low, self.high = own.amin(2).minimum(low) - MARGIN, own.amax(2).maximum(high) + MARGIN

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    @property
    def level(self) -> Tensor:
        """(sources, origins): the latest frame."""
        return torch.cat([window.own[..., -1] for window in self.windows])

    @torch.no_grad()
    def _heard(self, z: Tensor, frames: np.ndarray) -> list[Tensor]:
        face, stimulus = self.network.interfaces[self.number], self.tensor(self.animal.activity.stimulus[:, frames])
        return [face.hear(self.network.basis, block, z[block.senders], stimulus) for block in self.blocks]

    @torch.no_grad()
    def forecast(self, frames: np.ndarray) -> Tensor:
        """(sources, horizon, origins) changes from the latest frame, in the behavioural state of `frames`."""
        taps, state, changes = self.network.basis.taps(), self.tensor(self.animal.state[frames]), []
        for block, window in zip(self.blocks, self.windows, strict=True):
            answers, shares = self.network.answers(self.number, block.targets, window.features(taps), state)
            changes.append((answers * shares).sum(0))
        return torch.cat(changes)

    def advance(self, level: Tensor, frames: np.ndarray) -> None:
        """Append a (sources, origins) frame, with the stimulus of `frames`."""
        level = level.clamp(self.low, self.high)
        parts = zip(self.windows, self.blocks, self._heard(level, frames), strict=True)
        self.windows = [window.then(level[block.targets], heard) for window, block, heard in parts]


def rollouts(
    network: Network, number: int, animal: Animal, origins: np.ndarray
) -> Iterator[tuple[Rollout, np.ndarray]]:
    """Rollouts from a few of the origins at a time, with those origins."""
    step = max(8, SAMPLES // len(animal.activity.z))
    with network.interfaces[number].unchanging():
        for first in track(range(0, len(origins), step), "Forecasting"):
            yield Rollout(network, number, animal, some := origins[first : first + step]), some


def module_forecasts(network: Network, number: int, animal: Animal, origins: np.ndarray, horizon: int) -> np.ndarray:
    """(3, sources, origins) changes `horizon` frames ahead: in leaps as long as the filters forecast, frame by frame,
    and from own history alone. Nothing after an origin is read, so the stimulus and the state stay as they were."""
    found, reach, done = np.empty((3, len(animal.activity.z), len(origins)), np.float32), network.basis.horizon, 0
    for rollout, some in rollouts(network, number, animal, origins):
        start, windows, first = rollout.level, rollout.windows, rollout.forecast(some)
        own = torch.cat(
            [network.basis.history[min(reach, horizon) - 1] @ adaptive(own_history(w.own)) for w in windows]
        )
        ends = []
        for leap in (reach, 1) if min(reach, horizon) > 1 else (1,):
            rollout.windows, change, left = windows, first, horizon
            while left > leap:
                for level in (rollout.level[:, None] + change[:, :leap]).unbind(1):
                    rollout.advance(level, some)
                change, left = rollout.forecast(some), left - leap
            ends.append(rollout.level + change[:, left - 1] - start)
        trust = rollout.tensor(familiarity(animal.activity, some))
        found[:, :, done : done + len(some)] = own.lerp(torch.stack([ends[0], ends[-1], own]), trust).cpu().numpy()
        done += len(some)
    return found


def familiarity(activity: Activity, origins: np.ndarray) -> np.ndarray:
    """(sources, origins): 1 within a source's range in the training frames, falling to 0 beyond it.

    Filters know nothing of levels they never saw, so there a forecast falls back on the source's own history.
    """
    (low, high), level = activity.extremes, activity.z[:, origins]
    return 1 / (1 + np.maximum(level - high[:, None], low[:, None] - level).clip(0) ** 2)
