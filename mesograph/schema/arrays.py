"""Tables as bare columns, which spares pandas' fixed cost where many small tables are made."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

Arrays = dict[str, Any]
"""Columns by name, as NumPy or pandas arrays."""


def as_array(column: pd.Series) -> Any:
    """A column's values, uncopied."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def as_table(columns: Arrays, index: pd.Index | None = None) -> pd.DataFrame:
    """A DataFrame that takes over these arrays, so nothing else may hold them."""
    index = pd.RangeIndex(len(next(iter(columns.values())))) if index is None else index
    blocks = [array[None] if isinstance(array, np.ndarray) else array for array in columns.values()]
    places = np.arange(len(blocks))[:, None]
    return create_dataframe_from_blocks(list(zip(blocks, places, strict=True)), index, _header(tuple(columns)).view())


def distinct_rows(count: int, *rows: np.ndarray) -> np.ndarray:
    """The row numbers, all below `count`, that occur in any of these arrays, ascending. It spares a sort."""
    present = np.zeros(count, dtype=bool)
    for some in rows:
        present[some] = True
    return np.flatnonzero(present)


class Gatherer:
    """Takes many sets of rows from a table that does not change, mostly without holding the GIL."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.index, self.header = table.index, table.columns
        self.arrays = [as_array(column) for _, column in table.items()]
        groups: dict[np.dtype | int, list[int]] = {}
        for place, dtype in enumerate(table.dtypes):
            groups.setdefault(dtype if isinstance(dtype, np.dtype) else place, []).append(place)
        self.blocks = [np.array(places) for places in groups.values()]  # the columns that pandas may hold together
        self.constant = [array.dtype == "str" and len(array.unique()) == 1 for array in self.arrays]

    def take(self, selections: Sequence[np.ndarray], renumber: bool = False) -> list[pd.DataFrame]:
        """`table.take(rows)` for each set of distinct rows, with a new index from 0 if `renumber` is set."""
        rows, bounds = np.concatenate(selections), list(pairwise(accumulate(map(len, selections), initial=0)))
        pieces = [self._pieces(places, rows, bounds) for places in self.blocks]
        if renumber:
            indexes = [pd.RangeIndex(stop - start) for start, stop in bounds]
        else:
            labels = self.index.take(rows)
            indexes = [labels[start:stop] for start, stop in bounds]
        return [
            create_dataframe_from_blocks(list(zip(blocks, self.blocks, strict=True)), index, self.header.view())
            for index, *blocks in zip(indexes, *pieces, strict=True)
        ]

    def _pieces(self, places: np.ndarray, rows: np.ndarray, bounds: list[tuple[int, int]]) -> list[Any]:
        first = self.arrays[places[0]]
        if self.constant[places[0]]:
            return [first[: stop - start] for start, stop in bounds]  # Arrow never changes text in place
        if not isinstance(first, np.ndarray):
            taken = first.take(rows)
            return [taken[start:stop] for start, stop in bounds]
        block = np.empty((len(places), len(rows)), first.dtype)
        for place, line in zip(places, block, strict=True):
            self.arrays[place].take(rows, out=line, mode="clip")
        return [block[:, start:stop] for start, stop in bounds]


@lru_cache(64)
def _header(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)
