"""How results reach standard output."""

from __future__ import annotations

import json
import math
import sys
from typing import TYPE_CHECKING, Any, TextIO

from mesograph.cli.arguments import Args
from mesograph.schema.progress import quiet

if TYPE_CHECKING:
    import pandas as pd

SCREEN_ROWS = 60

# Readers of JSON round whole numbers to doubles, so ids go as text, and so does anything else that would be rounded.
_IDS = {"pre", "post", "neuron", "bodyId", "partner", "source", "moving", "fixed"}


def say(args: Args, text: str, /, **facts: Any) -> None:
    """Print `text`, or with --json the `facts`."""
    tell(json.dumps(_jsonable(facts), allow_nan=False) if args.json else text, sys.stdout)


def tell(text: str, stream: TextIO | None = None) -> None:
    """Print a line, by default on standard error, clear of the line of progress."""
    with quiet():
        print(text, file=stream or sys.stderr, flush=True)


def show(args: Args, table: pd.DataFrame, summary: str = "", /, **facts: Any) -> None:
    """Write a table to --out, or else print it, after a `summary` for people or with `facts` for --json."""
    if out := getattr(args, "out", None):
        from mesograph.etl.export import write_table

        write_table(table, out)
        say(args, f"{summary}\nWrote {len(table):,} rows to {out}.".lstrip(), **facts, out=out, count=len(table))
    elif args.json:
        say(args, "", **facts, count=len(table), rows=table)
    else:
        say(args, f"{summary}\n{as_text(table)}".strip("\n"))


def as_text(table: pd.DataFrame) -> str:
    """A table in aligned columns. On a terminal a long one is shortened, and says so."""
    table = table.reset_index(drop=not any(table.index.names) or table.index.name in table)
    if table.empty:
        return "  ".join(map(str, table.columns)) + "\n(no rows)" if len(table.columns) else ""
    shown = table.head(SCREEN_ROWS) if sys.stdout.isatty() else table
    nullable = {name: "str" for name, kind in shown.dtypes.items() if str(kind) in ("Int64", "boolean")}
    text = shown.astype(nullable).to_string(index=False, na_rep="")  # or they would print as <NA>
    if len(shown) < len(table):
        text += f"\n(the first {SCREEN_ROWS} of {len(table):,} rows; --out FILE writes them all)"
    return text


def _jsonable(value: Any, key: object = None) -> Any:
    import numpy as np
    import pandas as pd

    def convert(value: Any, key: object) -> Any:
        if isinstance(value, np.generic | np.ndarray | pd.Index | pd.Series):
            value = value.tolist()
        if isinstance(value, pd.DataFrame):
            value = value.reset_index(drop=not any(value.index.names) or value.index.name in value).to_dict("records")
        if isinstance(value, dict):
            return {str(name): convert(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [convert(item, key) for item in value]
        if value is None or value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
            return None
        if isinstance(value, bool | float) or (isinstance(value, int) and abs(value) < 2**53 and key not in _IDS):
            return value
        return value.hex() if isinstance(value, bytes) else str(value)

    return convert(value, key)
