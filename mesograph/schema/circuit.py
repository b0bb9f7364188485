"""A set of synapses with the neurons they join: an SLSC, a domain, or a whole connectome."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mesograph.schema.arrays import distinct_rows
from mesograph.schema.errors import MesographError
from mesograph.schema.recording import Recording
from mesograph.schema.regions import Region

if TYPE_CHECKING:
    from networkx import MultiDiGraph
    from scipy.sparse import csr_array

    from mesograph.schema.mesh import Mesh

NeuronId = int | str
XYZ = ["x", "y", "z"]
CHEMICAL, ELECTRICAL = "chemical", "electrical"


@dataclass(frozen=True, eq=False)
class Circuit:
    """A directed multigraph.

    `synapses` has a row a synapse: `id, pre, post, x, y, z, kind`, then whatever else was loaded. Positions are NaN
    where the data has none. `neurons` is indexed by `id`, holds at least every neuron that a synapse names, and has
    `type` and the soma's `x, y, z` where they are known. Neuron ids are all int64 or all text.
    """

    synapses: pd.DataFrame
    neurons: pd.DataFrame
    region: Region | None = None
    activity: Recording | None = None

    @classmethod
    def of(cls, synapses: pd.DataFrame, neurons: pd.DataFrame | None = None) -> Circuit:
        """Build a circuit from `pre` and `post` at the least, filling in the other required columns and neurons."""
        defaults = {"id": np.arange(len(synapses)), **dict.fromkeys(XYZ, np.nan), "kind": CHEMICAL}
        synapses = synapses.assign(**{name: value for name, value in defaults.items() if name not in synapses})
        first = ["id", "pre", "post", *XYZ, "kind"]
        synapses = synapses[first + [name for name in synapses if name not in first]].reset_index(drop=True)
        ids = pd.Index(synapses["pre"].unique()).union(pd.Index(synapses["post"].unique())).sort_values()
        if neurons is None:
            neurons = pd.DataFrame(index=ids)
        elif len(unlisted := ids.difference(neurons.index)):
            exact = {name: neurons[name].convert_dtypes().dtype for name in neurons.select_dtypes(["integer", "bool"])}
            neurons = neurons.astype(exact).reindex(neurons.index.append(unlisted))
        return cls(synapses, neurons.rename_axis("id"))

    def __repr__(self) -> str:
        return f"Circuit({len(self.synapses):,} synapses, {len(self.neurons):,} neurons)"

    @cached_property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """For each synapse, the row numbers in `neurons` of its pre- and postsynaptic neuron."""
        index = self.neurons.index
        return index.get_indexer(self.synapses["pre"]), index.get_indexer(self.synapses["post"])

    @cached_property
    def electrical(self) -> np.ndarray:
        """For each synapse, whether it is a gap junction."""
        return (self.synapses["kind"] == ELECTRICAL).to_numpy(dtype=bool, na_value=False)

    @cached_property
    def positions(self) -> np.ndarray:
        """(synapses, 3) positions. Raises where there are synapses and none has one."""
        positions = np.ascontiguousarray(self.synapses[XYZ].to_numpy(dtype=np.float64))
        if len(positions) and np.isnan(positions).all():
            raise MesographError("These synapses have no positions, so nothing spatial can run on them.")
        return positions

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Directed edges as (pre row, post row, synapse row). A gap junction between two cells gives one each way."""
        pre, post = self.ends
        back = np.flatnonzero(self.electrical & (pre != post))
        return np.r_[pre, post[back]], np.r_[post, pre[back]], np.r_[np.arange(len(pre)), back]

    def to_sparse(self, threshold: int = 1) -> csr_array:
        """Counts of `edges`, presynaptic in rows, in the order of `neurons`, without pairs below `threshold`."""
        from scipy.sparse import csr_array

        pre, post, _ = self.edges
        counts = csr_array((np.ones(len(pre), dtype=np.int64), (pre, post)), shape=(len(self.neurons),) * 2)
        counts.data[counts.data < threshold] = 0
        counts.eliminate_zeros()
        return counts

    def select(self, rows: np.ndarray, region: Region | None = None) -> Circuit:
        """The circuit of some synapses, given as a mask or as row numbers, and of their neurons."""
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Circuit(self.synapses.take(rows).reset_index(drop=True), self.neurons.take(self.members(rows)), region)

    def members(self, rows: np.ndarray) -> np.ndarray:
        """The row numbers in `neurons`, ascending, of the neurons that these rows of `synapses` join."""
        return distinct_rows(len(self.neurons), *(end.take(rows) for end in self.ends))

    def copy(self) -> Circuit:
        """A circuit whose tables can be changed without changing this one's. No data is copied until then."""
        return replace(self, synapses=self.synapses.copy(deep=False), neurons=self.neurons.copy(deep=False))

    def within(self, region: Region) -> Circuit:
        """The SLSC of a region."""
        return self.select(region.contains(self.positions), region)

    def __and__(self, other: Circuit) -> Circuit:
        return self.select(self._shared_with(other))

    def __sub__(self, other: Circuit) -> Circuit:
        return self.select(~self._shared_with(other))

    def __or__(self, other: Circuit) -> Circuit:
        parts = [part for part in (self, other - self) if len(part.synapses)] or [self]
        synapses, neurons = pd.concat(part.synapses for part in parts), pd.concat(part.neurons for part in parts)
        return Circuit(synapses.sort_values("id", ignore_index=True), neurons[~neurons.index.duplicated()].sort_index())

    def _shared_with(self, other: Circuit) -> np.ndarray:
        ids = self.synapses["id"], other.synapses["id"]
        if any(column.hasnans or not column.is_unique for column in ids):
            raise MesographError("Circuits are combined by synapse id, so give every synapse an `id` of its own.")
        return ids[0].isin(ids[1]).to_numpy(dtype=bool)

    def envelope(self) -> Mesh:
        """The smallest convex surface around the synapses. It is a region."""
        from mesograph.schema.mesh import Mesh

        return Mesh.hull(self.positions)

    def to_networkx(self) -> MultiDiGraph:
        """A node a neuron and an edge for each of `edges`, keyed by synapse id, with the columns as attributes."""
        from networkx import MultiDiGraph

        graph, ids = MultiDiGraph(), self.neurons.index
        graph.add_nodes_from(self.neurons.to_dict("index").items())
        pre, post, rows = self.edges
        columns = self.synapses.take(rows).drop(columns=["pre", "post"])
        graph.add_edges_from(zip(ids[pre], ids[post], columns["id"], columns.to_dict("records"), strict=True))
        return graph


@dataclass(frozen=True, eq=False)
class CutSet:
    """The synapses with exactly one end in a domain.

    `synapses` has a circuit's columns, `direction` (`in`, `out`, or `both` for a gap junction) and `sign`
    (`excitatory`, `inhibitory` or `unknown`). `neurites` lists where a skeleton crosses the domain's boundary.
    """

    synapses: pd.DataFrame
    neurites: pd.DataFrame

    def __repr__(self) -> str:
        return f"CutSet({len(self.inputs):,} inputs, {len(self.outputs):,} outputs, {len(self.neurites):,} neurites)"

    @property
    def inputs(self) -> pd.DataFrame:
        """The synapses that carry signals into the domain, gap junctions included."""
        return self.synapses[self.synapses["direction"] != "out"]

    @property
    def outputs(self) -> pd.DataFrame:
        """The synapses that carry signals out of the domain, gap junctions included."""
        return self.synapses[self.synapses["direction"] != "in"]
