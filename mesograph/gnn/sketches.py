"""Sketches of what each source of an animal computes, made before any filter is trained."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from scipy.sparse import csr_array
from torch import Tensor

from mesograph.gnn.activity import LAGS
from mesograph.gnn.batches import Animal
from mesograph.gnn.blocks import CHANNELS
from mesograph.gnn.checkpoint import write
from mesograph.gnn.filters import Basis
from mesograph.gnn.interface import Interface
from mesograph.gnn.polarity import orient
from mesograph.gnn.ridge import principal_axes
from mesograph.gnn.splines import CURVED, VIEWS, Prior, Regression, unit
from mesograph.schema.progress import track

MOST_FRAMES, MOST_PARTNERS, MOST_STIMULI = 4096, 96, 8
DECISIVE = 60.0
"""The anatomy counts once more, in choosing between starts, for every so many nats that the inputs explain. Otherwise
sources whose function fits two sets of weights about as well would each take either."""
SAMPLES = 2**14
"""Sources times frames that are fitted together."""
OTHER_CHANNELS = CHANNELS[2:6]
HISTORY = 7
KEPT = CURVED + HISTORY + len(OTHER_CHANNELS) + 2
"""A sketch's coefficients: the splines, own history, the other channels, and the two pooled ones a frame earlier."""


@dataclass(frozen=True)
class Sketches:
    """A row for each source in each state. Coefficients c misfit a row by |`target` - `root` c|².

    `spread` is (rows, views). `point` is the operating point: the summed input's log spread under weights of length 1,
    its mean in spreads, the log size of the trace, and whether there is any input. `odds` are the log odds that the
    weights are the right way up.
    """

    root: Tensor
    target: Tensor
    spread: Tensor
    point: Tensor
    odds: Tensor

    def __len__(self) -> int:
        return len(self.odds)

    def __getitem__(self, rows: Tensor) -> "Sketches":
        return Sketches(*(getattr(self, part.name)[rows] for part in fields(self)))

    @classmethod
    def joined(cls, parts: list["Sketches"]) -> "Sketches":
        return cls(*(torch.cat([getattr(each, part.name) for each in parts]) for part in fields(cls)))


class Sketcher:
    """Finds the (sources, partners) `weights` of each source's strongest recorded chemical inputs, up to a factor.

    `connection` is each one's place in the wiring, or -1. A first pass shows which senders excite and how closely
    weights follow synapse counts, and a second starts from that.
    """

    @torch.no_grad()
    def __init__(self, animal: Animal, face: Interface, basis: Basis, checkpoint: Path | None = None) -> None:
        self.animal, self.face, self.basis, self.states = animal, face, basis, int(animal.state.max()) + 1
        wiring, origins = animal.blocks.wiring, animal.activity.origins("training", 1)[-MOST_FRAMES:]
        self.frames = slice(origins[0] + 1 - LAGS, origins[-1] + 1)
        self.usable = np.isin(np.arange(origins[0], origins[-1] + 1), origins)
        self.connection = _strongest_inputs(animal, face.chemical.numpy(), min(MOST_PARTNERS, len(origins) // 6))
        self.present = self.connection >= 0
        self.sender = torch.tensor(np.append(wiring.pre, 0))[self.connection]
        self.strength = unit(torch.cat([face.strength(slice(None)), torch.zeros(1)])[self.connection])
        self.scale, self.shift = face.units(slice(None))
        self.polarity, self.misplaced = face.polarity[: wiring.sources], 1.0
        self.weights, self.nats = torch.zeros_like(self.strength), torch.zeros(wiring.sources)
        for number in range(2):
            file = checkpoint and checkpoint.with_suffix(f".{number}.safetensors")
            if file and file.exists():
                self.weights, self.nats = (load_file(file)[name].clone() for name in ("weights", "nats"))
            else:
                self._fit_weights(afresh=not number)
                write(file, {"weights": self.weights, "nats": self.nats})
            self._compare_with_anatomy()

    def _fit_weights(self, afresh: bool) -> None:
        for rows, regression, prior in self._regressions(np.arange(len(self.nats)), "Sketching sources"):
            used = np.s_[rows, : regression.x.shape[1]]
            starts = regression.starts() if afresh else [self.weights[used]]
            self.weights[used], self.nats[rows] = regression.weights(starts, prior, 1 + self.nats[rows] / DECISIVE)

    def _compare_with_anatomy(self) -> None:
        """Set each source's `certainty` in its weights and their `odds`, each sender's `polarity`, and the share of a
        source's squared weights that is `misplaced` by the anatomy."""
        partners = self.present.sum(1)
        signal = (2 * self.nats - partners - CURVED / 2).clamp(min=0)
        self.certainty = signal / (signal + partners + 1)
        votes = (self.weights * signal[:, None].sqrt() / 3).tanh().pow(3)[self.present].numpy()
        ends = self.present.nonzero()[:, 0].numpy(), self.sender[self.present].numpy()
        sign = self.animal.blocks.wiring.sign[: len(partners)]
        found = orient(csr_array((votes, ends), (len(sign),) * 2), sign, np.random.default_rng(0))
        self.odds, polarity = (torch.tensor(each, dtype=torch.float32) for each in found)
        self.polarity = polarity if polarity.any() else self.face.polarity[: len(sign)]
        telling = (partners > 1) & (signal >= signal.median())
        missed = Prior(self._expected(slice(None)), 1).departure(self.weights).square().sum(1)
        self.misplaced = float(missed[telling].quantile(0.6).clamp(0.02, 1)) if telling.any() else 1.0

    def _expected(self, rows: slice | np.ndarray) -> Tensor:
        return unit(self.strength[rows] * (self.polarity[self.sender[rows]] + 1e-3))

    @torch.no_grad()
    def sketches(self, sources: np.ndarray) -> Iterator[tuple[np.ndarray, Sketches]]:
        """Some of the `sources` at a time, with their rows, state after state."""
        for rows, regression, prior in self._regressions(sources, "Reading sketches"):
            fit = regression.fit(self.weights[rows, : regression.x.shape[1]])
            root, target = regression.likelihood(fit, prior, KEPT)
            mean = (self.weights[rows] * self.shift[self.sender[rows]]).sum(1)
            spread = fit.spread[:, 0].clamp(min=0.05)
            point = torch.stack([spread.log(), mean / spread, self.scale[rows].log(), self.present[rows].any(1)], 1)
            shared = (torch.cat([each] * len(root)) for each in (fit.spread, point, self.odds[rows]))
            yield rows, Sketches(root.flatten(0, 1), target.flatten(0, 1), *shared)

    def _regressions(self, sources: np.ndarray, description: str) -> Iterator[tuple[np.ndarray, Regression, Prior]]:
        """Sources with about as many partners go together, so that little of the work is padding."""
        animal, activity, partners = self.animal, self.animal.activity, self.present.sum(1).numpy()
        z, following = torch.from_numpy(activity.z), slice(self.frames.start + LAGS, self.frames.stop + 1)
        during = np.eye(self.states, dtype=bool)[animal.state[self.frames][LAGS - 1 :]].T & self.usable
        free, step = self._free_columns(), max(1, SAMPLES // len(self.usable))
        for number in track(np.unique(np.searchsorted(animal.blocks.bounds, sources, "right") - 1), description):
            block = animal.blocks.cut(number)
            others, first = self._other_channels(number), block.targets.start
            inside = sources[(sources >= first) & (sources < block.targets.stop)]
            inside = inside[np.argsort(partners[inside], kind="stable")]
            for rows in np.split(inside, range(step, len(inside), step)):
                width = max(1, partners[rows[-1]])
                sender, scale = self.sender[rows, :width], self.scale[rows, None]
                x = z[:, self.frames][sender] * (self.scale[sender] * self.present[rows, :width])[..., None]
                own = z[rows, self.frames].unfold(1, LAGS, 1)
                level = own[..., -1:]
                history = torch.cat([level, level - own @ VIEWS[1:5].T, level.abs(), level.tanh() - 0.6 * level], 2)
                change = (z[rows, following] * scale)[..., None] - level * scale[..., None]
                plain = [history * scale[..., None], others[rows - first], free.expand(len(rows), -1, -1), change]
                counted = torch.from_numpy(during[:, None] & activity.seen[rows, following]).float()
                precision = partners[rows].mean() * (1 / self.misplaced - 1)
                yield (
                    rows,
                    Regression(x, torch.cat(plain, 2), counted),
                    Prior(self._expected(rows)[:, :width], precision),
                )

    def _other_channels(self, number: int) -> Tensor:
        """(targets, origins, features) of a block, with the weights that the anatomy suggests."""
        activity, block = self.animal.activity, self.animal.blocks.cut(number)
        z, stimulus = (torch.from_numpy(each[:, self.frames]) for each in (activity.z, activity.stimulus))
        heard = self.face.hear(self.basis, block, z[block.senders], stimulus)
        channels = dict(zip(self.face.channels, (heard - heard.mean(2, keepdim=True)).unbind(1), strict=True))
        others = torch.stack([channels.get(name, heard.new_zeros(heard.shape[::2])) for name in OTHER_CHANNELS], 2)
        return torch.cat([others[:, LAGS - 1 :], others[:, LAGS - 2 : -1, 2:]], 2)

    def _free_columns(self) -> Tensor:
        """(origins, columns) that are each source's own affair: a constant, and the last two frames of the stimulus."""
        stimulus = self.animal.activity.stimulus[:, self.frames]
        if len(stimulus) > MOST_STIMULI:
            stimulus = principal_axes(stimulus, MOST_STIMULI)[1] @ stimulus
        columns = np.r_[np.ones((1, len(self.usable))), stimulus[:, LAGS - 1 :], stimulus[:, LAGS - 2 : -1]]
        return torch.tensor(columns.T, dtype=torch.float32)


def _strongest_inputs(animal: Animal, chemical: np.ndarray, most: int) -> Tensor:
    """(sources, partners) places in the wiring, padded with -1."""
    wiring, order = animal.blocks.wiring, np.flatnonzero(chemical)
    order = order[np.lexsort((-wiring.count[order], wiring.post[order]))]
    post = wiring.post[order]
    place = np.arange(len(order)) - np.searchsorted(post, post)
    kept = place < most
    table = np.full((wiring.sources, place[kept].max(initial=0) + 1), -1)
    table[post[kept], place[kept]] = order[kept]
    return torch.tensor(table)
