"""Fill a new store with Neo4j's offline importer, which is far faster than Bolt for large tables."""

import re
import shutil
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from mesograph.schema.circuit import XYZ
from mesograph.schema.graph import Links, Nodes
from mesograph.schema.progress import stage
from mesograph.schema.threads import THREADS, prefetch
from mesograph.server import java
from mesograph.server.store import Store

CHUNK_ROWS = 100_000


def can_import(table: Nodes | Links) -> bool:
    """Whether the importer's header syntax can spell every column's name, and its CSV every value."""
    frame = table.table
    return all(re.fullmatch(r"\w([\w .\-]*\w)?", name) and _plain(frame[name]) for name in frame)


def bulk_import(store: Store, tables: list[Nodes | Links]) -> None:
    """Import tables whose links join only nodes that are among them."""
    folder = store.home / "tables"
    folder.mkdir()
    # The importer joins on dense row numbers, which it needs no lookup table for.
    nodes = [table for table in tables if isinstance(table, Nodes)]
    firsts = np.cumsum([0, *(len(table.table) for table in nodes)])
    places = {table.label: (first, table.table.index) for first, table in zip(firsts, nodes, strict=False)}

    def numbers(label: str, keys: pd.Index) -> np.ndarray:
        first, index = places[label]
        return first + index.get_indexer(keys)

    arguments, multiline = [], False
    with stage("Writing import files"):
        for number, table in enumerate(tables):
            if isinstance(table, Nodes):
                ids, option = {":ID": numbers(table.label, table.table.index)}, f"--nodes={table.label}"
            else:
                ids = {":START_ID": numbers(*table.start), ":END_ID": numbers(*table.end)}
                option = f"--relationships={table.type}"
            if len(next(iter(ids.values()))):
                multiline |= _write_csv(folder / f"{number}.csv", ids, table.table)
                arguments.append(f"{option}={folder.name}/{number}.csv")
    with stage("Importing"):
        store.admin(
            *(
                "database",
                "import",
                "full",
                "neo4j",
                "--id-type=actual",
                "--bad-tolerance=0",
                "--normalize-types=false",
            ),
            f"--max-off-heap-memory={java.memory_share()}m",
            f"--multiline-fields={str(multiline).lower()}",
            "--read-buffer-size=16m",
            "--high-parallel-io=off",
            "--delimiter=TAB",
            *arguments,
            brief=sum(len(table.table) for table in tables) < 1_000_000,
        )
    shutil.rmtree(folder)


def _write_csv(path: Path, ids: dict[str, np.ndarray], table: pd.DataFrame) -> bool:
    """Write one table, and say whether any value spans lines."""
    multiline, starts = False, range(0, len(next(iter(ids.values()))), CHUNK_ROWS)
    with path.open("wb") as file:
        for text, spans_lines in prefetch(partial(_csv_chunk, ids, table), starts, THREADS, THREADS):
            file.write(text.getbuffer())
            multiline |= spans_lines
    return multiline


def _csv_chunk(ids: dict[str, np.ndarray], table: pd.DataFrame, start: int) -> tuple[BytesIO, bool]:
    rows = slice(start, start + CHUNK_ROWS)
    chunk = pl.from_pandas(table.iloc[rows])
    breaks = chunk.select(pl.col(pl.String).str.contains("[\r\n]").any())
    columns = [pl.Series(name, values[rows]) for name, values in ids.items()]
    if set(XYZ) <= set(chunk.columns):
        columns.append(chunk.select(pl.format("{{x:{},y:{},z:{}}}", *XYZ).alias("location:point")).to_series())
        chunk = chunk.drop(XYZ)
    columns += [_typed(column) for column in chunk]
    pl.DataFrame(columns).write_csv(text := BytesIO(), include_header=start == 0, separator="\t")
    return text, any(column.any() for column in breaks)


def _typed(column: pl.Series) -> pl.Series:
    if column.dtype.is_integer():
        return column.alias(f"{column.name}:long")
    if column.dtype.is_float():
        return column.cast(pl.Float64).alias(f"{column.name}:double")
    if column.dtype == pl.Boolean:
        return column.alias(f"{column.name}:boolean")
    return column.cast(pl.String).alias(f"{column.name}:string")


def _plain(column: pd.Series) -> bool:
    return column.dtype != object and not (column.dtype.kind == "f" and np.isinf(column).any())
