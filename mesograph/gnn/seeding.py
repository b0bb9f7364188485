"""From sketches to a network's start: its filters, and each source's weights, threshold and gain."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from mesograph.gnn.interface import Interface
from mesograph.gnn.mixture import Mixture
from mesograph.gnn.network import Network
from mesograph.gnn.sketches import Sketcher, Sketches

MOST_SOURCES = 768
"""The functions are learned from a sample of this many."""


@torch.no_grad()
def seed_filters(network: Network, sketchers: list[Sketcher], seed: int, effort: float) -> list[Tensor]:
    """Keep as many filters as the sketches show functions, and match each source to its likeliest.

    Returns, for each animal, the (states, sources, filters) log odds.
    """
    mixture = Mixture.of(_sample(sketchers, np.random.default_rng(seed)), len(network.basis), seed, effort)
    network.basis.keep(torch.arange(len(mixture.functions)))
    odds, tables = zip(*(_matched(mixture, sketcher) for sketcher in sketchers), strict=True)
    # What a filter's sources have in common is the filter's, so that it suits weights as the anatomy suggests them.
    table = pd.concat(tables, keys=range(len(tables)))
    by_filter = table["filter"].to_numpy()
    table["input"] /= table["input"].abs().groupby(by_filter).transform("median")
    table["threshold"] *= table["input"].abs()
    table[["threshold", "output"]] -= table[["threshold", "output"]].groupby(by_filter).transform("median")
    for number, (face, sketcher) in enumerate(zip(network.interfaces, sketchers, strict=True)):
        own = torch.tensor(table.loc[number][["input", "threshold", "output"]].to_numpy(), dtype=torch.float32)
        seed_weights(face, sketcher, own[:, 0])
        face.matching.copy_(own[:, 1:] * sketcher.certainty[:, None])
    return list(odds)


@torch.no_grad()
def seed_weights(face: Interface, sketcher: Sketcher, gain: Tensor) -> None:
    """Move the weights from what the anatomy suggests to the sketches' times `gain`, as far as those are certain."""
    face.polarity[: len(gain)] = sketcher.polarity.to(face.unit.device)
    rows, present = sketcher.present.nonzero()[:, 0], sketcher.present
    connections, found, certainty = (
        each.to(face.unit.device)
        for each in (sketcher.connection[present], sketcher.weights[present] * gain[rows], sketcher.certainty[rows])
    )
    face.departure[connections] = certainty * (found - face.suggested(connections)) / face.unit[connections]


def _sample(sketchers: list[Sketcher], rng: np.random.Generator) -> Sketches:
    live = [np.flatnonzero(each.animal.activity.scale.spread > 0) for each in sketchers]
    share = min(1, MOST_SOURCES / sum(map(len, live)))
    chosen = [np.sort(rng.permutation(rows)[: int(np.ceil(share * len(rows)))]) for rows in live]
    parts = (each.sketches(rows) for each, rows in zip(sketchers, chosen, strict=True))
    return Sketches.joined([sketches for part in parts for _, sketches in part])


def _matched(mixture: Mixture, sketcher: Sketcher) -> tuple[Tensor, pd.DataFrame]:
    """Log odds, and a row a source: its filter in the commonest state, the factor on its `input`, its `threshold` in
    units of that input before the factor, and its log `output` gain."""
    frames, sources = np.bincount(sketcher.animal.state[sketcher.frames]), len(sketcher.weights)
    odds, table = torch.zeros(sketcher.states, sources, len(mixture.functions)), torch.zeros(sources, 4)
    for rows, sketches in sketcher.sketches(np.arange(sources)):
        match, usual = mixture.matched(sketches), torch.arange(len(rows)) + len(rows) * int(frames.argmax())
        odds[:, rows] = -match.nats.amin(2).unflatten(0, (-1, len(rows)))
        which, sign, settings, _ = (each[usual, 0] for each in match.best())
        log_spread, mean, *_ = sketches.point[usual].unbind(1)
        gain = (settings[:, 0] - log_spread).exp()
        table[rows] = torch.stack(
            [which, sign * gain, settings[:, 1] / gain - sign * mean * log_spread.exp(), settings[:, 2]], 1
        )
    return odds, pd.DataFrame(table.numpy(), columns=["filter", "input", "threshold", "output"])
