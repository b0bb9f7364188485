"""Learned weights, in units that can be compared between connections."""

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array

from mesograph.gnn.blocks import CHANNELS, carried
from mesograph.gnn.filters import DRIVE, TAPS
from mesograph.gnn.objective import Objective


def slopes(task: Objective, chunks: int = 8) -> list[np.ndarray]:
    """For each animal, (sources, 4, 3): how the next frame of a source responds to each weighted channel.

    The three are the mean slope to a lasting change, the root mean square slope, and the regression of the channel's
    slopes on those of the drive.
    """
    network, sums = task.model.eval(), [np.zeros((len(animal.activity.z), 4, 4)) for animal in task.animals]
    for batch in task.cover("training", chunks):
        face, targets = network.interfaces[batch.animal], batch.block.targets
        weighted = [CHANNELS.index(name) for name in face.channels if name in CHANNELS[:4]]
        if not weighted:
            continue
        features = network.features(batch).detach().requires_grad_()
        answers, shares = network.answers(batch.animal, targets, features, batch.state)
        (slope,) = torch.autograd.grad((answers * shares)[:, :, 0].sum(), features)
        slope = slope[:, DRIVE : DRIVE + TAPS * len(weighted)].unflatten(
            1, (-1, TAPS)
        )  # (targets, channels, taps, origins)
        moments = torch.stack([slope, slope.square(), slope * slope[:, :1], torch.ones_like(slope) / TAPS], 2)
        sums[batch.animal][targets, weighted] += moments.sum((3, 4)).cpu().numpy()
    return [
        np.stack([mean / count.clip(1), np.sqrt(power / count.clip(1)), along / (power[:, :1] + 1e-12)], axis=2)
        for mean, power, along, count in (np.moveaxis(each, 2, 0) for each in sums)
    ]


def connection_weights(task: Objective) -> list[pd.DataFrame]:
    """For each animal, a row a connection of its wiring: `weight`, `effect` and `flow`.

    `effect` is the mean change in the target's next dF/F for a lasting unit change in the sender's; it is missing
    where either is unrecorded. `flow` is the size of the connection's share in the target's movement. A factor can
    move between a filter and all the weights that feed it, so `weight` fixes that factor: under each filter, weights
    have a root mean square of 1 and agree in sign, on the whole, with the transmitters, known or learned.
    Where those say nothing about them, they take the sign of their effects.
    """
    tables = []
    for animal, face, slope in zip(task.animals, task.model.interfaces, slopes(task), strict=True):
        wiring, hidden = animal.blocks.wiring, animal.blocks.wiring.nodes - animal.blocks.wiring.sources
        with torch.no_grad():
            raw = face.weights(torch.arange(len(wiring.pre), device=face.rest.device)).cpu().numpy()
            gain = np.pad(face.matching[:, 1].exp().cpu().numpy(), (0, hidden), constant_values=1)
            polarity = face.polarity[:-1].cpu().numpy()
            scale = np.pad(face.units(slice(None))[0].cpu().numpy(), (0, hidden), constant_values=1)
            main = face.filter[face.member.gather(1, face.share.sum(0).argmax(1, keepdim=True))[:, 0]].cpu().numpy()
        spread = np.pad(animal.activity.scale.spread, (0, hidden), constant_values=np.nan)
        spread[spread == 0] = np.nan
        feeds, slope = carried(wiring), np.pad(slope, ((0, hidden), (0, 0), (0, 0)))
        chemical = feeds[0] + feeds[1] * slope[wiring.post, 1, 2]
        kind = np.argmax(feeds, axis=0)
        strength = raw * np.where(feeds[0], chemical, 1) * scale[wiring.pre]  # for a standard score of the sender
        effect = raw * scale[wiring.pre] * sum(fed * slope[wiring.post, c, 0] for c, fed in enumerate(feeds))
        per_dff = np.where(
            feeds[:3].any(axis=0), strength / spread[wiring.pre] * (gain * spread / scale)[wiring.post], strength
        )
        group = 4 * np.pad(main + 1, (0, hidden))[wiring.post] + kind
        acts = np.where(wiring.sign == 0, polarity, wiring.sign)
        expected = np.where(wiring.electrical | (acts[wiring.pre] >= 0), 1, -1)
        table = {
            "weight": _normalised(np.nan_to_num(per_dff), group, expected, effect),
            "effect": effect * spread[wiring.post] / spread[wiring.pre],
            "flow": abs(strength) * np.where(feeds.any(axis=0), slope[wiring.post, kind, 1], np.nan),
        }
        table["flow"] = _with_relays(table["flow"], abs(raw), wiring.pre, wiring.post, wiring.nodes)
        tables.append(pd.DataFrame(table, dtype=np.float32))
    return tables


def _normalised(values: np.ndarray, group: np.ndarray, expected: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """Each group scaled to a root mean square of 1, with the `expected` signs, or else with those of its effects."""
    count = np.bincount(group).clip(1)
    values = values / (np.sqrt(np.bincount(group, values**2) / count) + 1e-12)[group]
    agreement, rising = (np.bincount(group, values * signs) for signs in (expected, np.nan_to_num(effect)))
    return values * np.where(np.where(abs(agreement) > 3 * np.sqrt(count), agreement, rising) < 0, -1, 1)[group]


def _with_relays(flow: np.ndarray, size: np.ndarray, pre: np.ndarray, post: np.ndarray, nodes: int) -> np.ndarray:
    """Fill in the flow into hidden neurons: what leaves each, divided among its inputs by their weights."""
    leaving = np.bincount(pre, np.nan_to_num(flow), nodes)
    return np.where(np.isnan(flow), leaving[post] * size / (np.bincount(post, size, nodes)[post] + 1e-12), flow)


def neuron_flow(task: Objective, neurons: int) -> coo_array:
    """(neurons, neurons) flow, summed over the animals. Each target's inputs sum to 1, so that all count alike."""
    total = coo_array((neurons, neurons))
    for animal, table in zip(task.animals, connection_weights(task), strict=True):
        wiring, flow = animal.blocks.wiring, table["flow"].to_numpy() ** 1.5
        flow = flow / (np.bincount(wiring.post, flow, wiring.nodes)[wiring.post] + 1e-12)
        post, pre = wiring.neuron[wiring.post], wiring.neuron[wiring.pre]
        total += coo_array((flow * (pre != post), (post, pre)), total.shape)
    return total.tocoo()
