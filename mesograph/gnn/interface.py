"""What belongs to one animal: its connection weights, its modules, and how each source is matched to its filter."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from mesograph.gnn.activity import Scale
from mesograph.gnn.blocks import CHANNELS, Block, carried
from mesograph.gnn.filters import DRIVE, OWN, TAPS, Basis
from mesograph.gnn.kernels import MOODS
from mesograph.gnn.wiring import Wiring


def _tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


class Interface(nn.Module):
    """A weight is what the anatomy suggests, times its sender's `polarity`, plus a learned `departure`.

    Source i belongs to modules `member[i]`, by `share[state, i]`. Module m runs filter `filter[m]`, and its
    `impedance` is the gain and offset of its input and the gain of its output. `matching` is each source's own
    threshold and log output gain.
    """

    member: Tensor
    share: Tensor
    filter: Tensor
    columns: Tensor
    pre: Tensor
    post: Tensor
    chemical: Tensor
    anatomy: Tensor
    unit: Tensor
    intact: Tensor
    pooling: Tensor
    size: Tensor
    _weights: Tensor | None = None

    def __init__(self, wiring: Wiring, scale: Scale, stimuli: int, behaviours: int, horizon: int) -> None:
        super().__init__()
        sources, feeds = wiring.sources, carried(wiring)
        heard = np.r_[feeds.any(axis=1), feeds[0].any(), feeds[0].any(), stimuli > 0]
        self.channels = [name for name, present in zip(CHANNELS, heard, strict=True) if present]
        total, degree = _by_group(wiring, wiring.count), _by_group(wiring, np.ones(len(wiring.pre)))
        anatomy = np.log([wiring.count, np.sqrt(_by_group(wiring, wiring.count**2)), total]).T
        fixed = {
            "columns": torch.tensor(np.flatnonzero(np.r_[[True] * OWN, np.repeat(heard, TAPS)])),
            "pre": torch.tensor(np.where(wiring.electrical, wiring.nodes, wiring.pre)),
            "post": torch.tensor(wiring.post),
            "chemical": torch.tensor(feeds[0]),
            "anatomy": _tensor(
                np.c_[anatomy[:, 0] - anatomy[:, 1], anatomy - anatomy.sum(axis=0) / max(1, len(total))]
            ),
            "unit": _tensor(degree**-0.5),
            "intact": torch.ones(len(total)),
            "pooling": _tensor(wiring.count / total),
            "size": _tensor(_sizes(scale)),
        }
        for name, value in fixed.items():
            self.register_buffer(name, value, persistent=False)
        self.exponents = nn.Parameter(torch.zeros(3))
        self.rawness, self.zero = nn.Parameter(torch.ones(2)), nn.Parameter(_tensor(_zero(scale)))
        self.polarity = nn.Parameter(_tensor(np.r_[np.where(wiring.sign == 0, 1, wiring.sign), 1]))
        self.departure = nn.Parameter(torch.zeros(len(wiring.pre)))
        self.loading = nn.Parameter(torch.zeros(sources, stimuli))
        self.readout = nn.Parameter(torch.zeros(sources, behaviours))
        self.rest = nn.Parameter(torch.zeros(sources, horizon))
        self.matching = nn.Parameter(torch.zeros(sources, 2))
        self.assign(torch.zeros(sources, 1, dtype=torch.long), torch.ones(1, sources, 1), torch.zeros(1).long())

    def assign(self, member: Tensor, share: Tensor, filters: Tensor) -> None:
        """Set (sources, slots) modules, their (states, sources, slots) shares and (modules,) filters."""
        for name, value in (("member", member), ("share", share), ("filter", filters)):
            self.register_buffer(name, value.to(self.rest.device, copy=True).contiguous())
        self.impedance = nn.Parameter(self.rest.new_zeros(len(filters), 3))

    def strength(self, connections: Tensor | slice) -> Tensor:
        """Sizes from anatomy alone: synapse counts, scaled by their target's total, to learned powers."""
        anatomy = self.anatomy[connections]
        return (anatomy[:, 0] + (anatomy[:, 1:] * self.exponents).sum(1)).exp()

    def suggested(self, connections: Tensor | slice) -> Tensor:
        return self.strength(connections) * self.polarity.index_select(0, self.pre[connections])

    @torch.no_grad()
    def pool_departures(self) -> None:
        """Move what the departures of a sender's connections have in common into its polarity. No weight changes."""
        strength = self.strength(slice(None)) / self.unit
        common = torch.zeros_like(self.polarity).index_add_(0, self.pre, strength * self.departure)
        common /= torch.ones_like(self.polarity).index_add_(0, self.pre, strength.square())
        self.polarity.add_(common)
        self.departure.sub_(strength * common[self.pre])

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Work the weights out once, for a block in which no parameter changes or needs a gradient."""
        with torch.no_grad():
            self._weights = self.weights(torch.arange(len(self.pre), device=self.pre.device))
        try:
            yield
        finally:
            self._weights = None

    def weights(self, connections: Tensor) -> Tensor:
        if self._weights is not None:
            return self._weights.index_select(0, connections)
        departure = self.departure.index_select(0, connections) * self.unit[connections]
        return (self.suggested(connections) + departure) * self.intact[connections]

    def gains(self, block: Block) -> Tensor:
        """(targets,): the log of the size of each one's chemical weights, over the size that the anatomy suggests."""
        connections = block.pool.connections
        squares = torch.stack([self.weights(connections), self.strength(connections)], 1).square()
        sums = squares.new_full((len(self.rest[block.targets]), 2), 1e-3)
        sums = sums.index_add(0, self.post[connections] - block.targets.start, squares).log()
        return (sums[:, 0] - sums[:, 1]) / 2

    def units(self, sources: Tensor | slice) -> tuple[Tensor, Tensor]:
        """The scale and shift from standard scores to the filters' units.

        Where dF/F means the same in every cell, a filter should see it as it is; where each cell has its own gain and
        baseline, it should see standard scores. `rawness` learns which.
        """
        log_spread, mean = self.size[:, sources] * self.rawness[:, None]
        return log_spread.exp(), mean + self.zero

    def hear(self, basis: Basis, block: Block, z: Tensor, stimulus: Tensor) -> Tensor:
        """(targets, channels, frames) from (senders, frames) traces and (variables, frames) stimulus."""
        scale, shift = self.units(block.senders)
        x = torch.addcmul(shift[:, None], z, scale[:, None])
        loading = self.loading[block.targets]
        shape = len(loading), -1, z.shape[1]
        heard = [z.new_zeros(len(loading), 0, z.shape[1])]
        if len(block.inputs.connections):
            sent, relayed = basis.transmit(x), z.new_zeros(block.hidden, z.shape[1])
            if len(block.relay.connections):
                weights = self.weights(block.relay.connections)
                for _ in range(2):
                    relayed = block.relay.routes.sum(weights, torch.cat([sent, relayed])).tanh()
            weights = self.weights(block.inputs.connections)
            heard.append(block.inputs.routes.sum(weights, torch.cat([sent, relayed])).view(shape))
        elif weighted := sum(name in CHANNELS[:4] for name in self.channels):
            heard.append(z.new_zeros(len(loading), weighted, z.shape[1]))
        if "strongest" in self.channels:
            heard.append(self._pool(block, x))
        if "stimulus" in self.channels:
            heard.append((loading @ stimulus)[:, None])
        return torch.cat(heard, 1)

    @torch.no_grad()
    def _pool(self, block: Block, x: Tensor) -> Tensor:
        """A soft maximum and the root mean square of the chemical inputs."""
        x = nn.functional.pad(x.float(), (0, 0, 0, block.hidden))
        spread = torch.cat([(3 * x.clamp(-2, 12)).exp() - 1, x.square()], 1)
        shares = self.pooling[block.pool.connections] * self.intact[block.pool.connections]
        with torch.autocast(x.device.type, enabled=False):
            peak, power = block.pool.routes.sum(shares, spread).chunk(2, 1)
        return torch.stack([peak.log1p() / 3 - 0.7, power.sqrt() - 0.8], 1)

    def respond(self, basis: Basis, targets: slice, module: Tensor, features: Tensor, factor: float = 1) -> Tensor:
        """(targets, horizon, frames) changes, each target under its `module`, its chemical weights times `factor`.

        The hidden units see neither a source's mean nor its moods. From those they could tell which kind of source
        they have, and one filter would serve two functions.
        """
        scale, _ = self.units(targets)
        own = nn.functional.pad(self.matching[targets], (1, 0))
        gain, offset, output_gain = (self.impedance.index_select(0, module) + own).unbind(1)
        chemical, heard = TAPS * sum(name in CHANNELS[:2] for name in self.channels), features.shape[1] - DRIVE
        factors = torch.stack([scale, factor * gain.exp(), torch.ones_like(scale)], 1)
        factors = factors[:, [0] * OWN + [1] * chemical + [2] * (heard - chemical), None]
        shifted = (self.columns >= OWN) & (self.columns < OWN + TAPS)
        x, which = (
            torch.addcmul((offset[:, None] * shifted)[:, :, None], features[:, MOODS:], factors),
            self.filter[module],
        )
        change = basis(which, x, self.columns) * (output_gain.exp() / scale)[:, None, None]
        return change + basis.adapt(which, features[:, :DRIVE].detach()) + self.rest[targets, :, None]


def _by_group(wiring: Wiring, values: np.ndarray) -> np.ndarray:
    """For each connection, the sum of `values` over those that reach the same node in the same way."""
    group = 3 * wiring.post + np.where(wiring.pre >= wiring.sources, 2, wiring.electrical)
    return np.bincount(group, values)[group]


def _zero(scale: Scale) -> np.ndarray:
    """Where the typical source's mean lies, in spreads, as long as that is near a dF/F of 0."""
    return np.clip(np.median(scale.mean) / np.median(scale.spread[scale.spread > 0]), -0.7, 0.7)


def _sizes(scale: Scale) -> np.ndarray:
    """(2, sources): log spread and mean, relative to the typical source's, with outliers reined in."""
    mean, spread = scale.mean, scale.spread
    typical = np.median(spread[spread > 0])
    return np.stack([np.log(np.clip(spread / typical, 1 / 3, 3)), np.clip((mean - np.median(mean)) / typical, -3, 3)])
