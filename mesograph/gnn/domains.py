"""From filters to domains: each source's softmax over the (sphere, filter) pairs that reach it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.sparse import coo_array, csr_array
from scipy.special import softmax

from mesograph.gnn.communities import communities
from mesograph.gnn.network import Network
from mesograph.gnn.spheres import Spheres
from mesograph.gnn.wiring import Wiring
from mesograph.schema.circuit import XYZ

BINDING = 8.0
"""Nats for having all of a source's learned weight, in and out, within its module's community."""
TEMPERATURES = (2.0, 1.5, 1.0, 1.0, 0.5, 0.25)
MOST_CHOICES = 2**26
"""Sources times modules. Beyond this, the smallest communities count as one."""
OVERLAP_TEMPERATURE, LEAST_SHARE = 3.0, 0.2


@dataclass(frozen=True, eq=False)
class Assignment:
    """`modules` has a row a module: its `filter`, and for learned ones its sphere and `weight`. The first `domains`
    of them are domains; the rest serve the sources that lie in none. `shares` has, for each animal and each
    behavioural state, (sources, modules) shares whose rows sum to 1."""

    modules: pd.DataFrame
    domains: int
    shares: list[list[csr_array]]

    @classmethod
    def of(cls, network: Network, domains: pd.DataFrame) -> "Assignment":
        """What was applied to a network, given the rows of `modules` that are domains."""
        filters, shares = network.interfaces[0].filter.cpu().numpy(), []
        for face in network.interfaces:
            member = face.member.cpu().numpy()
            places = np.indices(member.shape)[0].ravel(), member.ravel()
            shares.append(
                [csr_array((s.ravel(), places), (len(member), len(filters))) for s in face.share.cpu().numpy()]
            )
            for share in shares[-1]:
                share.eliminate_zeros()
        return cls(domains.reindex(range(len(filters))).assign(filter=filters), len(domains), shares)

    def apply(self, network: Network) -> None:
        for face, shares in zip(network.interfaces, self.shares, strict=True):
            used = sum(shares[1:], shares[0]).tocoo()
            slot = np.arange(used.nnz) - np.searchsorted(used.row, used.row)
            member = np.zeros((used.shape[0], slot.max() + 1), np.int64)
            share = np.zeros((len(shares), *member.shape), np.float32)
            member[used.row, slot] = used.col
            share[:, used.row, slot] = [state[used.row, used.col] for state in shares]
            face.assign(torch.tensor(member), torch.tensor(share), torch.tensor(self.modules["filter"].to_numpy()))

    def strongest(self) -> np.ndarray:
        """Each source's main module, the animals one after another."""
        return np.concatenate([sum(shares[1:], shares[0]).argmax(axis=1) for shares in self.shares])


def given_domains(wirings: list[Wiring], members: csr_array, labels: list[str]) -> Assignment:
    """Plan I. `members` is (neurons, domains); each domain that has a source gets a filter of its own."""
    padded = csr_array(
        (members.data, members.indices, np.append(members.indptr, members.nnz)), np.add(members.shape, 1)
    )
    shares = []
    for wiring in wirings:
        rows = padded[wiring.neuron[: wiring.sources]]
        outside = np.flatnonzero(rows.sum(axis=1) == 0)
        rows += csr_array((np.ones(len(outside)), (outside, np.full(len(outside), len(labels)))), rows.shape)
        shares.append(csr_array(rows / rows.sum(axis=1)[:, None]))
    used = np.flatnonzero(sum(share.sum(axis=0) for share in shares))
    modules = pd.DataFrame({"filter": np.arange(len(used)), "label": np.array([*labels, ""], object)[used]})
    return Assignment(modules, int((used < len(labels)).sum()), [[share[:, used]] for share in shares])


def learned_domains(
    wirings: list[Wiring],
    scores: list[np.ndarray],
    flow: coo_array,
    spheres: Spheres,
    overlap: bool = False,
    seed: int = 0,
) -> Assignment:
    """Plan II, from each animal's (states, sources, filters) scores and the (neurons, neurons) learned `flow`.

    Nearly all of the spheres x filters pairs have weight 0. Those that start above it are the smallest spheres around
    the sources that share a filter and a community. Sources then choose among the pairs that reach them.
    """
    nats = np.concatenate([score.reshape(-1, score.shape[2]) for score in scores]).astype(np.float32)
    neuron = np.concatenate([np.tile(w.neuron[: w.sources], len(s)) for w, s in zip(wirings, scores, strict=True)])
    tied, community = neuron >= 0, _largest(communities(flow, seed), MOST_CHOICES // nats.size)
    modules = _candidates(neuron[tied], nats[tied].argmax(axis=1), community, spheres)
    share = np.zeros((len(nats), len(modules) + nats.shape[1]), np.float32)
    share[~tied, len(modules) + nats[~tied].argmax(axis=1)] = 1
    if tied.any():
        reach = spheres.held[:, modules["sphere"]].astype(bool).toarray()[neuron[tied]]
        binding = _binding(flow, community)[:, modules["community"]].toarray()[neuron[tied]]
        logits = np.where(reach, nats[tied][:, modules["filter"]] + BINDING * binding, -np.inf)
        share[tied, : len(modules)] = _harden(logits, overlap)
        modules["weight"] = share[:, : len(modules)].sum(axis=0) / reach.sum(axis=0)
    sizes = share.sum(axis=0)
    domains = np.argsort(-sizes[: len(modules)], kind="stable")[: np.count_nonzero(sizes[: len(modules)])]
    spare = np.flatnonzero(sizes[len(modules) :])
    table = modules.iloc[domains].drop(columns=["sphere", "community"])
    table = pd.concat([table, pd.DataFrame({"filter": spare})], ignore_index=True).astype({"filter": np.int64})
    rows = iter(
        np.split(share[:, np.r_[domains, len(modules) + spare]], np.cumsum([s.shape[1] for s in scores for _ in s]))
    )
    return Assignment(table, len(domains), [[csr_array(next(rows)) for _ in score] for score in scores])


def _largest(labels: np.ndarray, most: int) -> np.ndarray:
    """Labels from 0 by falling size, with all beyond the `most` largest as one."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels].clip(max=most)


def _candidates(neuron: np.ndarray, chosen: np.ndarray, community: np.ndarray, spheres: Spheres) -> pd.DataFrame:
    """A pair for each filter in each community, on a sphere that the filter has not yet taken if there is one."""
    pairs: list[tuple[int, int, int]] = []
    for (k, group), members in pd.Series(neuron).groupby([chosen, community[neuron]]):
        able = spheres.around(members.unique())
        free = able[~np.isin(able, [sphere for other, _, sphere in pairs if other == k])]
        pairs.append((k, group, np.r_[free, able][0]))
    table = pd.DataFrame(pairs, columns=["filter", "community", "sphere"], dtype=np.int64)
    table[XYZ] = spheres.centers[table["sphere"]]
    return table.assign(radius=spheres.radii[table["sphere"]])


def _binding(flow: coo_array, community: np.ndarray) -> csr_array:
    """(neurons, communities): the share of a neuron's flow that joins it to each."""
    members = csr_array((np.ones(len(community), np.float32), (np.arange(len(community)), community)))
    joined = (flow + flow.T) @ members
    return csr_array(joined / (joined.sum(axis=1)[:, None] + 1e-12)).astype(np.float32)


def _harden(logits: np.ndarray, overlap: bool) -> np.ndarray:
    """Cool the softmax while each pair's prior follows its size less one source, which empties the smallest pairs."""
    prior = np.zeros(logits.shape[1], np.float32)
    for temperature in TEMPERATURES:
        size = softmax((logits + prior) / temperature, axis=1).sum(axis=0)
        prior = np.log(np.clip(size - 1, 1e-3, 5))
    logits = logits + prior
    share = np.eye(logits.shape[1], dtype=np.float32)[logits.argmax(axis=1)]
    if not overlap:
        return share
    soft = softmax(np.where(share.any(axis=0), logits, -np.inf) / OVERLAP_TEMPERATURE, axis=1)
    soft *= (soft >= LEAST_SHARE) | (share > 0)
    return soft / soft.sum(axis=1, keepdims=True)


def stability(labels: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """For each source, the mean Jaccard overlap of its module with the module it has in each other labelling."""
    overlaps = []
    for other in others:
        table = pd.DataFrame({"one": labels, "other": other})
        one, two, both = (table.groupby(by).transform("size") for by in ("one", "other", ["one", "other"]))
        overlaps.append(both / (one + two - both))
    return np.mean(overlaps, axis=0) if others else np.full(len(labels), np.nan)
