"""Graph Data Science on any circuit. Each pair is one edge, weighted by its synapses; gap junctions go both ways."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from mesograph.schema.circuit import Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import stage
from mesograph.server.database import Database
from mesograph.server.errors import explained

CENTRALITIES = ("pagerank", "betweenness", "closeness", "eigenvector", "degree")
_WEIGHT = {"relationship_weight_property": "weight"}


def communities(db: Database, circuit: Circuit, resolution: float = 1.0, seed: int = 0) -> pd.Series:
    """Each neuron's Leiden community, numbered from the largest. Direction is ignored."""
    with _projection(db, circuit, undirected=True) as (gds, graph):
        # Leiden repeats its answer for a seed on one thread only.
        found = gds.leiden.stream(graph, gamma=resolution, random_seed=seed, concurrency=1, **_WEIGHT)
    return _by_size(_by_neuron(found, "communityId", circuit)).rename("community")


def components(db: Database, circuit: Circuit, strong: bool = False) -> pd.Series:
    """Each neuron's weakly or strongly connected component, numbered from the largest."""
    with _projection(db, circuit) as (gds, graph):
        found = (gds.scc if strong else gds.wcc).stream(graph)
    return _by_size(_by_neuron(found, "componentId", circuit)).rename("component")


def centrality(db: Database, circuit: Circuit, method: str = "pagerank") -> pd.Series:
    """Each neuron's centrality. Betweenness and closeness count hops; the others weigh edges by synapses."""
    if method not in CENTRALITIES:
        raise MesographError(f"There is no centrality {method!r}. Choose from {', '.join(CENTRALITIES)}.")
    with _projection(db, circuit) as (gds, graph):
        if method in ("pagerank", "eigenvector"):
            algorithm = gds.page_rank if method == "pagerank" else gds.eigenvector
            found = algorithm.stream(graph, max_iterations=200, **_WEIGHT)
        else:
            found = getattr(gds, method).stream(graph, **(_WEIGHT if method == "degree" else {}))
    return _by_neuron(found, "score", circuit).rename(method)


def embedding(db: Database, circuit: Circuit, dimensions: int = 32, seed: int = 0) -> pd.Series:
    """Each neuron's FastRP vector. Direction is ignored."""
    with _projection(db, circuit, undirected=True) as (gds, graph):
        found = gds.fast_rp.stream(graph, embedding_dimension=dimensions, random_seed=seed, **_WEIGHT)
    return _by_neuron(found, "embedding", circuit).rename("embedding")


@contextmanager
def _projection(db: Database, circuit: Circuit, undirected: bool = False) -> Iterator[tuple[Any, Any]]:
    from graphdatascience import GraphDataScience

    pairs = circuit.to_sparse().tocoo()
    if not pairs.nnz:
        raise MesographError("The circuit has no synapses, so there is no graph to analyse.")
    if not db.read("SHOW FUNCTIONS YIELD name WHERE name = 'gds.version'"):
        raise MesographError(f"The server at {db.address} lacks the Graph Data Science plugin. Install version 2.13+.")
    nodes = pd.DataFrame({"nodeId": np.arange(len(circuit.neurons))})
    edges = pd.DataFrame({"sourceNodeId": pairs.row, "targetNodeId": pairs.col, "weight": pairs.data.astype(float)})
    name = f"mesograph-{uuid.uuid4().hex}"
    with (
        explained(),
        stage("Running Graph Data Science"),
        GraphDataScience(db.driver, database=db.name, arrow=False, show_progress=False) as gds,
    ):
        try:
            both_ways = ["Pair"] if undirected else None
            edges = edges.assign(relationshipType="Pair")
            yield gds, gds.graph.construct(name, nodes, edges, 1, undirected_relationship_types=both_ways)
        finally:
            db.read("CALL gds.graph.drop($name, false) YIELD graphName RETURN graphName", name=name)


def _by_neuron(found: pd.DataFrame, column: str, circuit: Circuit) -> pd.Series:
    return found.sort_values("nodeId")[column].set_axis(circuit.neurons.index)


def _by_size(labels: pd.Series) -> pd.Series:
    sizes = labels.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    return pd.Series(sizes.index.get_indexer(labels), labels.index)
