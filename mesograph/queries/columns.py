"""Read many nodes or relationships as columns, which is several times faster than as rows."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.resources import files
from typing import Any

import neo4j
import numpy as np
import pandas as pd
import pyarrow as pa

from mesograph.schema.arrays import Arrays, as_table
from mesograph.schema.circuit import XYZ
from mesograph.schema.threads import at_once
from mesograph.server.database import Database

CHUNK_ROWS = 3000
"""Small enough that the client decodes one chunk while the server makes the next."""

_PLAIN = {pa.int64(), pa.float64(), pa.large_string(), pa.bool_(), pa.null()}


@cache
def statement(name: str) -> str:
    """The text of `cypher/NAME.cypher`."""
    return (files("mesograph.queries") / "cypher" / f"{name}.cypher").read_text(encoding="utf-8")


def read_columns(
    db: Database, selection: str, /, extra: dict[str, str] | None = None, **parameters: Any
) -> pd.DataFrame:
    """A row for each `e` that the statement `selection` returns: `x, y, z` and a column a property.

    `extra` adds columns, each given as a Cypher expression in `e`.
    """
    return as_table(read_arrays(db, selection, extra or {}, [parameters]))


def read_arrays(db: Database, selection: str, extra: dict[str, str], parts: Sequence[dict[str, Any]]) -> Arrays:
    """`read_columns` for each set of parameters in `parts`, all at once: Neo4j gives one query only one core."""
    more = ", ".join(f"[e IN entities | {expression}]" for expression in extra.values())
    query = f"CALL () {{\n{statement(selection)}}}\n{statement('columns')}, [{more}] AS extra"

    def read(parameters: dict[str, Any], session: neo4j.Session) -> list[dict[str, Any]]:
        chunks = []
        for names, values, xyz, more in session.run(query, parameters, chunk=CHUNK_ROWS):
            if rows := len(xyz[0]):
                columns = zip([*names, *XYZ, *extra], [*values, *xyz, *more], strict=True)
                chunks.append({name: _packed(column, rows) for name, column in columns})
        return chunks

    # Chunks are fetched in batches, so that only one batch is ever held as Python objects.
    answers = at_once([partial(db.reading, partial(read, part), fetch_size=64) for part in parts])
    chunks = [chunk for answer in answers for chunk in answer]
    if not chunks:
        return {name: np.empty(0, float if name in XYZ else int) for name in [*XYZ, *extra]}
    blanks = [pa.nulls(len(chunk["x"])) for chunk in chunks]
    return {
        name: _joined([chunk.pop(name, blank) for chunk, blank in zip(chunks, blanks, strict=True)])
        for name in dict.fromkeys(name for chunk in chunks for name in chunk)
    }


def frame(rows: Sequence[Sequence[Any]], names: Sequence[str]) -> pd.DataFrame:
    """Rows as a DataFrame in which integers stay exact beside nulls."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return as_table(
        {name: _joined([_packed(list(column), len(rows))]) for name, column in zip(names, columns, strict=True)},
        pd.RangeIndex(len(rows)),
    )


def ordered(table: pd.DataFrame | Arrays, first: Iterable[str], index: pd.Index | None = None) -> pd.DataFrame:
    """The table with the columns `first`, empty where it lacks them, and then its others by name."""
    names = dict.fromkeys([*first, *sorted(table)])
    if isinstance(table, pd.DataFrame):
        return table.reindex(columns=list(names))
    return as_table({name: table[name] if name in table else table["x"] * np.nan for name in names}, index)


def _packed(values: list, rows: int) -> pa.Array | list:
    """Numbers, truth values or text as an Arrow array; anything else, or a mixture, as it is. One value is repeated."""
    with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        array = pa.array(values)
        array = array.cast(pa.large_string()) if array.type == pa.string() else array  # as pandas holds text
        if array.type in _PLAIN:
            return array if len(values) == rows else pa.repeat(array[0], rows)
    return values if len(values) == rows else values * rows


def _joined(pieces: list[Any]) -> Any:
    kinds = {getattr(piece, "type", None) for piece in pieces} - {pa.null()}
    kinds = kinds - {pa.int64()} if pa.float64() in kinds else kinds
    if len(kinds) > 1 or None in kinds:
        values = [value for piece in pieces for value in (piece if isinstance(piece, list) else piece.to_pylist())]
        return np.fromiter(values, dtype=object, count=len(values))
    kind = kinds.pop() if kinds else pa.float64()
    pieces = [piece if piece.type == kind else piece.cast(kind) for piece in pieces]
    if kind == pa.large_string():
        return pd.array(pa.concat_arrays(pieces), dtype="str")
    if kind != pa.float64() and any(piece.null_count for piece in pieces):
        return (pd.Int64Dtype() if kind == pa.int64() else pd.BooleanDtype()).__from_arrow__(pa.concat_arrays(pieces))
    return np.concatenate([piece.to_numpy(zero_copy_only=False) for piece in pieces])
