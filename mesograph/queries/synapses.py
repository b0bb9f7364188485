"""Circuits read from the graph."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from neo4j.spatial import CartesianPoint

from mesograph.queries.columns import ordered, read_arrays
from mesograph.queries.nodes import every_neuron, neurons_at
from mesograph.schema.arrays import Arrays, distinct_rows
from mesograph.schema.circuit import CHEMICAL, XYZ, Circuit
from mesograph.schema.regions import Region, Sphere
from mesograph.schema.threads import THREADS
from mesograph.server.database import Database, State

SPLIT_SYNAPSES = 2000
"""From about this many synapses on, several queries at once beat one."""

# Node numbers are in the relationship's own record, whereas reading a bodyId for every synapse costs a lookup each.
# Both go in one number, since each column has its cost.
_ENDS = {"pre": f"id(startNode(e)) * {2**32} + id(endNode(e))"}


def read_circuit(db: Database, state: State, selection: str, parts: Sequence[dict[str, Any]]) -> Circuit:
    """The synapses that a statement selects for each set of parameters, in order of id, with their neurons."""
    return _circuit(db, state, read_arrays(db, selection, _ENDS, parts))


def read_connectome(db: Database, state: State) -> Circuit:
    """Every synapse and every neuron."""
    synapses = read_circuit(db, state, "synapses_all", shares(THREADS)).synapses
    return Circuit(synapses, every_neuron(db, state).table)


def read_region(db: Database, state: State, region: Region) -> Circuit:
    """The SLSC of a region. The point index finds a little more, and the region's own test has the last word."""
    low, high = region.bounds
    expected = state.synapses * np.prod(high - low) / (state.header.get("volume") or np.inf)
    cuts = np.linspace(low[0], high[0], THREADS + 1)[1:-1].tolist() if expected > SPLIT_SYNAPSES else []
    ball: dict[str, Any] = {"center": None, "radius": None}
    if isinstance(region, Sphere):
        ball = {"center": CartesianPoint(region.center), "radius": float(np.max(high - region.center))}
    slabs = [
        ball | _corners([first, *low[1:]], [np.nextafter(beyond, -np.inf), *high[1:]])
        for first, beyond in pairwise(sorted({low[0], *cuts, np.nextafter(high[0], np.inf)}))
    ]
    near = read_arrays(db, "synapses_in_region", _ENDS, slabs)
    return _circuit(db, state, near, region)


def shares(count: int, **parameters: Any) -> list[dict[str, Any]]:
    """Parameters for a statement that returns the `$share`th of `$shares` parts of its answer."""
    return [{"share": share, "shares": count, **parameters} for share in range(count)]


def corners(region: Region) -> dict[str, Any]:
    """A region's bounding box, as the parameters `low` and `high`."""
    return _corners(*region.bounds)


def _corners(low: Any, high: Any) -> dict[str, Any]:
    return {"low": CartesianPoint(map(float, low)), "high": CartesianPoint(map(float, high))}


def _circuit(db: Database, state: State, synapses: Arrays, region: Region | None = None) -> Circuit:
    rows = synapses["id"].argsort() if "id" in synapses else np.arange(len(synapses["x"]))
    if region is not None:
        rows = rows[region.contains(np.column_stack([synapses[axis] for axis in XYZ]))[rows]]
    for name in synapses:
        synapses[name] = synapses[name].take(rows)
    ends, neurons = neurons_at(db, state, synapses["pre"].astype("<i8", copy=False).view("<u4"))  # post, pre, post, ...
    synapses["pre"], synapses["post"] = (neurons.index.values.take(ends[side::2]) for side in (1, 0))
    if "kind" not in synapses or pd.isna(synapses["kind"]).any():
        synapses["kind"] = pd.Series(synapses.get("kind"), range(len(rows)), dtype="str").fillna(CHEMICAL).array
    first = ["id", "pre", "post", *XYZ, "kind", *state.header.get("synapseProperties", [])]
    return Circuit(ordered(synapses, first), neurons.take(distinct_rows(len(neurons), ends)), region)
