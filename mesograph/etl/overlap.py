"""Whether two inputs are of the same tissue: the same neurons, in the same place and unit."""

import numpy as np
import pandas as pd

from mesograph.etl.tables import some
from mesograph.schema.circuit import XYZ
from mesograph.schema.errors import MesographError
from mesograph.schema.report import LoadReport


def check_ids(ids: pd.Index, known: pd.Index, what: str, where: str, report: LoadReport) -> None:
    """Say so if no id is known. That is an error if one side has names and the other numbers."""
    if not len(ids) or not len(known) or _share_an_id(ids, known):
        return
    problem = f"None of the {what} ({some(ids, 3)}) is a neuron of {where} ({some(known, 3)})."
    if pd.api.types.is_integer_dtype(ids) != pd.api.types.is_integer_dtype(known):
        raise MesographError(f"{problem} Use the same ids in both.")
    report.notes.append(problem)


def _share_an_id(ids: pd.Index, known: pd.Index) -> bool:
    return (ids.isin(known) if ids.dtype == known.dtype else ids.astype("str").isin(known.astype("str"))).any()


def check_places(table: pd.DataFrame, synapses: pd.DataFrame, what: str, smallest: float, report: LoadReport) -> None:
    """Say so if the table's points lie apart from the synapses.

    That is an error if they also have another scale: their distance from the origin and their spread are both under
    `smallest` times the synapses', or both over 50 times, and by a like factor.
    """
    samples = (part.iloc[:: len(part) // 10**5 + 1].reindex(columns=XYZ).dropna() for part in (table, synapses))
    points, tissue = (sample.to_numpy() for sample in samples)
    if min(len(points), len(tissue)) < 3:
        return
    if ((points.min(axis=0) <= tissue.max(axis=0)) & (points.max(axis=0) >= tissue.min(axis=0))).all():
        return
    problem = f"The {what} ({extent(points)}) lie apart from the synapses ({extent(tissue)})."
    theirs, ours = (np.array([np.abs(cloud).max(), np.ptp(cloud, axis=0).max()]) for cloud in (points, tissue))
    ratios = theirs / np.maximum(ours, 1e-9)
    if (ratios.max() < smallest or ratios.min() > 50) and ratios.max() < 20 * ratios.min():
        raise MesographError(
            f"{problem} They seem to be in different units: check --unit or --voxel, or state each table's unit in "
            "its header, as in x_nm."
        )
    report.notes.append(problem)


def extent(xyz: np.ndarray) -> str:
    """A cloud's bounding box, for a message."""
    low, high = (", ".join(f"{value:.4g}" for value in corner) for corner in (xyz.min(axis=0), xyz.max(axis=0)))
    return f"from {low} to {high} µm"
