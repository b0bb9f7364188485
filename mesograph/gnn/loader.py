"""Circuits and windows of their activity, streamed out of Neo4j as batched DGL graphs."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from mesograph.gnn.activity import SPLITS, split
from mesograph.gnn.graphs import dgl
from mesograph.gnn.layers import remembered_routes
from mesograph.queries import circuits, neurons, recordings
from mesograph.schema.circuit import Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.graph import TRACE_FRAMES
from mesograph.schema.regions import Region
from mesograph.schema.threads import prefetch
from mesograph.server.database import Database

_EDGE_BYTES = 64  # its ends, features and route


@dataclass(frozen=True)
class _Piece:
    """A batch of circuits with (nodes, frames) traces, which begin at frame `first`."""

    graph: dgl.DGLGraph
    dff: torch.Tensor
    first: int

    @property
    def nbytes(self) -> int:
        return self.dff.nbytes + _EDGE_BYTES * self.graph.num_edges()


class CircuitLoader:
    """Each pass yields every window of a split, for the SLSCs of `regions` taken `batch_size` at a time.

    A graph has an edge a synapse, and one each way for a gap junction, with `synapse` ids, `position` and `electrical`.
    Its nodes have `neuron` (a place in `neurons`), and (nodes, `frames`) `dff` and `seen`; `dff` is 0 where a value is
    missing or the neuron has no trace. A neuron with several sources gets its whole-cell one, or else its first.
    Windows start `stride` frames apart and span no gap. A thread reads ahead, and at most `cache_mb` are kept.
    """

    def __init__(
        self,
        db: Database,
        regions: Sequence[Region],
        recording: str | None = None,
        *,
        frames: int = 32,
        stride: int | None = None,
        part: str = "training",
        batch_size: int = 16,
        seed: int | None = 0,
        cache_mb: float = 512,
    ) -> None:
        """With `seed` None, the order is that of the regions and of time."""
        stride = frames if stride is None else stride
        if min(frames, stride, batch_size) < 1:
            raise MesographError("The frames, stride and batch size must each be at least 1.")
        if part not in SPLITS:
            raise MesographError(f"There is no split {part!r}. Choose from {', '.join(SPLITS)}.")
        self.db, self.frames, self.room = db, frames, cache_mb * 2**20
        self.groups = [list(regions[first : first + batch_size]) for first in range(0, len(regions), batch_size)]
        self.version, outline = db.state().version, recordings.outline(db, recording)
        self.recording, self.neurons = outline.name, neurons.neurons(db).index
        tied = outline.sources.assign(
            row=outline.neuron_rows(self.neurons), part=outline.sources["compartment"].notna()
        )
        tied = tied[tied["row"] >= 0].assign(part=tied["part"] | tied["synapse"].notna())
        tied = tied.sort_values("part", kind="stable").drop_duplicates("row")
        self.column = np.full(len(self.neurons), -1)
        self.column[tied["row"]] = tied["column"]
        span, segments = split(len(outline.time), part), outline.segments
        starts = np.arange(span.start, span.stop - frames + 1, stride)
        self.starts = starts[segments[starts] == segments[starts + frames - 1]]
        if not len(self.starts):
            raise MesographError(f"The {part} frames of {outline.name!r} hold no unbroken window of {frames} frames.")
        self.rng = None if seed is None else np.random.default_rng(seed)
        self.cache: OrderedDict[tuple[int, int], _Piece] = OrderedDict()

    def __len__(self) -> int:
        return len(self.groups) * len(self.starts)

    def __iter__(self) -> Iterator[dgl.DGLGraph]:
        if (version := self.db.state().version) != self.version:
            self.version, self.cache = version, OrderedDict()
        order = np.asarray if self.rng is None else self.rng.permutation
        # The windows of a piece come together, so that even with no cache a pass reads each piece once.
        chunks = np.unique(self.starts // TRACE_FRAMES).tolist()
        keys = order([(group, chunk) for group in range(len(self.groups)) for chunk in chunks]).tolist()
        for (_, chunk), piece in zip(keys, prefetch(self._piece, map(tuple, keys)), strict=True):
            for start in order(self._starts_in(chunk)) - piece.first:
                graph, dff = piece.graph.local_var(), piece.dff[:, start : start + self.frames]
                graph.ndata.update({"dff": dff.nan_to_num(0), "seen": dff.isfinite()})
                yield graph

    def _starts_in(self, chunk: int) -> np.ndarray:
        return self.starts[self.starts // TRACE_FRAMES == chunk]

    def _piece(self, key: tuple[int, int]) -> _Piece:
        piece = self.cache[key] = self.cache.pop(key) if key in self.cache else self._read(*key)
        while self.cache and sum(kept.nbytes for kept in self.cache.values()) > self.room:
            self.cache.popitem(last=False)
        return piece

    def _read(self, group: int, chunk: int) -> _Piece:
        graph = dgl.batch([self._graph(circuits.slsc(self.db, region)) for region in self.groups[group]])
        remembered_routes(graph, torch.device("cpu"))
        starts, column = self._starts_in(chunk), self.column[graph.ndata["neuron"].numpy()]
        first, stop = int(starts[0]), int(starts[-1]) + self.frames
        wanted, place = np.unique(column[column >= 0], return_inverse=True)
        dff = np.full((len(column), stop - first), np.nan, np.float32)
        dff[column >= 0] = recordings.traces(self.db, self.recording, wanted.tolist(), first, stop).T[place]
        return _Piece(graph, torch.from_numpy(dff), first)

    def _graph(self, circuit: Circuit) -> dgl.DGLGraph:
        pre, post, row = circuit.edges
        rows = self.neurons.get_indexer(circuit.neurons.index)
        if (rows < 0).any():
            raise MesographError("Neurons were added since this loader was made. Make a new one.")
        graph = dgl.graph((torch.tensor(pre), torch.tensor(post)), num_nodes=len(rows))
        graph.ndata["neuron"] = torch.tensor(rows)
        graph.edata["synapse"] = torch.tensor(circuit.synapses["id"].to_numpy(np.int64)[row])
        graph.edata["position"] = torch.tensor(circuit.positions[row], dtype=torch.float32)
        graph.edata["electrical"] = torch.tensor(circuit.electrical[row])
        return graph
