"""Groups of neurons that the learned weights bind together, where there are such groups."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_array, csr_array

RESOLUTION = 0.8
MARGIN, JOINT_MARGIN = 0.1, 0.025
"""How far the modularity must exceed that of the same weights rewired at random. A smaller lead does if it also holds
over the same wiring with each node's weights shuffled, since it then lies in the weights and not in the anatomy."""
LARGE = 100_000


def communities(flow: coo_array, seed: int = 0) -> np.ndarray:
    """Each node's community in a graph of non-negative weights. All are 0 unless the structure is beyond chance."""
    rng, flow, tries = np.random.default_rng(seed), flow.tocsr().tocoo(), range(1 if flow.nnz > LARGE else 4)
    if not flow.sum():
        return np.zeros(flow.shape[0], np.int64)

    def lead(weights: Callable[[], np.ndarray], columns: Callable[[], np.ndarray]) -> float:
        graphs = (coo_array((weights(), (flow.row, columns())), flow.shape) for _ in tries)
        return quality - max(_louvain(graph, rng)[1] for graph in graphs)

    labels, quality = max((_louvain(flow, rng) for _ in tries), key=lambda found: found[1])
    rewired = lead(lambda: flow.data, lambda: rng.permutation(flow.col))
    found = rewired > MARGIN or (
        rewired > JOINT_MARGIN
        and lead(lambda: flow.data[np.lexsort((rng.random(flow.nnz), flow.row))], lambda: flow.col) > JOINT_MARGIN
    )
    return labels if found else np.zeros_like(labels)


def _members(labels: np.ndarray) -> csr_array:
    return csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))


def _louvain(flow: coo_array, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Labels and their modularity."""
    graph = csr_array(flow + flow.T) / (2 * flow.sum())
    labels = np.arange(graph.shape[0])
    while True:
        merged = _members(labels).T @ graph @ _members(labels)
        moved = _move(csr_array(merged), np.arange(merged.shape[0]), rng)
        if moved.max() + 1 == merged.shape[0]:
            return labels, float(merged.trace() - np.square(merged.sum(axis=0)).sum())
        labels = _move(graph, moved[labels], rng) if labels.max() + 1 < len(labels) else moved[labels]


def _move(graph: csr_array, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move a random third of the nodes at a time to their best neighbouring community. Labels come back dense."""
    degree, nodes = graph.sum(axis=0), np.arange(len(labels))
    links = graph - csr_array((graph.diagonal() - 1e-15, (nodes, nodes)))  # the trace keeps a node's own in the running
    for _ in range(30):
        gain = links @ _members(labels)
        node = np.repeat(nodes, np.diff(gain.indptr))
        others = np.bincount(labels, degree)[gain.indices] - degree[node] * (gain.indices == labels[node])
        gain.data -= RESOLUTION * degree[node] * others
        winners = gain.data == np.maximum.reduceat(gain.data, gain.indptr[:-1])[node]
        best = labels.copy()
        best[node[winners]] = gain.indices[winners]
        if (best == labels).all():
            break
        labels = np.where(rng.random(len(labels)) < 1 / 3, best, labels)
    return np.unique(labels, return_inverse=True)[1]
