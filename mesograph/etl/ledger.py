"""Filling in a load's report."""

import hashlib
from collections.abc import Hashable

import numpy as np
import pandas as pd

from mesograph.etl.tables import Table, distinct
from mesograph.schema.report import LoadReport
from mesograph.schema.threads import THREADS, prefetch


def reject(report: LoadReport, table: Table, rows: pd.Series | np.ndarray, reason: str) -> None:
    """Record the rows of a mask as left out."""
    if not rows.any():
        return
    frame = table.frame[np.asarray(rows)]
    frame = frame.astype(
        dict.fromkeys(frame.select_dtypes("signedinteger"), "Int64")
    )  # exact beside other tables' rows
    why = pd.DataFrame({"file": table.name, "line": frame.index, "reason": reason})
    rejected = pd.concat([why, frame.reset_index(drop=True)], axis=1).set_axis(distinct([*why, *frame]), axis=1)
    report.rejected = pd.concat([report.rejected, rejected], ignore_index=True) if len(report.rejected) else rejected
    report.dropped[reason] = report.dropped.get(reason, 0) + len(frame)


def digest(*parts: pd.DataFrame | np.ndarray | str) -> str:
    """A hash of what was read, so that the same data is known again in whatever file it comes."""
    found = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            columns = [("", part.index), *part.items()]
            part = "".join(prefetch(_column_digest, columns, THREADS, THREADS))
        found.update(part.encode() if isinstance(part, str) else np.ascontiguousarray(part).data)
    return found.hexdigest()


def _column_digest(named: tuple[Hashable, pd.Series | pd.Index]) -> str:
    name, column = named
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "ibf":
        return digest(repr(name), column.to_numpy())
    # As a category, text has the same hashes and is never turned into Python objects.
    column = column.astype("category") if column.dtype == "str" else column
    return digest(repr(name), pd.util.hash_pandas_object(column, index=False).to_numpy())
