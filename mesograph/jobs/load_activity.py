"""`load-activity`: files to a recording."""

import dataclasses
import re
from typing import Any

import pandas as pd

from mesograph.etl.export import table_path
from mesograph.etl.files import FilePath
from mesograph.etl.tables import some
from mesograph.jobs.load import UNCHANGED, finish
from mesograph.queries import neurons, recordings
from mesograph.schema.graph import check_name
from mesograph.schema.recording import Recording
from mesograph.schema.report import LoadReport
from mesograph.server.database import Database

LISTED = 200


def load_activity(
    db: Database,
    traces: Any,
    *,
    name: str,
    replace: bool = False,
    dry_run: bool = False,
    rejected: FilePath | None = None,
    **options: Any,
) -> LoadReport:
    """Store a recording from a path, a DataFrame in the plain form, or a (frames, sources) array.

    | option | meaning |
    |---|---|
    | `signal` | "raw" or "dff"; it may be left out where the format states it |
    | `baseline`, `window` | how raw signal becomes dF/F: "bleach", "percentile" or "initial", over so many seconds |
    | `behaviour`, `stimulus`, `sources` | further tables |
    | `rate`, `time_axis`, `series` | Hz where there are no times; the axis of a bare array; one of several in a file |
    | `unit`, `voxel` | of the sources' positions |
    | `columns` | our names for those of any of the tables, as {"time": "clock"} |
    """
    from mesograph.etl.formats.activity import read_recording
    from mesograph.etl.recordings import store_recording

    rejected = table_path(rejected) if rejected else None
    recording, report = read_recording(traces, name=check_name(name), **options)
    known = neurons.neurons(db).index.astype("str") if db.exists else pd.Index([], dtype="str")
    recording = _in_case_of(known, recording, report)
    if not dry_run and not store_recording(db, recording, replace):
        return LoadReport(notes=[UNCHANGED])
    report.notes += _neuron_ties(known, recording) + ([] if dry_run else _lost_sites(db, recording))
    return finish(db, report, rejected, dry_run)


def _in_case_of(known: pd.Index, recording: Recording, report: LoadReport) -> Recording:
    """Respell a name that the connectome has only in another letter case, and in just one."""
    folded = known.str.casefold()
    spellings = pd.Series(known, folded)[~folded.duplicated(keep=False)].to_dict()
    claims = recording.sources["neuron"]
    respelled = [spellings.get(claim.casefold(), claim) if isinstance(claim, str) else claim for claim in claims]
    if changed := [f"{old} as {new}" for old, new in zip(claims, respelled, strict=True) if old != new]:
        report.notes.append(f"Read in the connectome's letter case: {some(changed)}.")
    sources = recording.sources.assign(neuron=pd.Series(respelled, claims.index, dtype=object))
    return dataclasses.replace(recording, sources=sources)


def _neuron_ties(known: pd.Index, recording: Recording) -> list[str]:
    if not len(known):
        return ["No connectome is loaded. The sources will be tied to its neurons when one is."]
    claims = recording.sources["neuron"].dropna().astype("str")
    found = claims.isin(known)
    notes = [f"{found.sum():,} of {len(recording.sources):,} sources name a neuron of the connectome."]
    if lacking := [claim for claim in claims[~found].unique() if not re.fullmatch(r"roi\d+", claim)]:
        notes.append(f"Recorded ids that the connectome lacks, kept untied: {some(lacking, LISTED)}.")
    return notes


def _lost_sites(db: Database, recording: Recording) -> list[str]:
    """Notes on the compartments and synapses that sources name and the connectome lacks."""
    claims = recording.sources[["compartment", "synapse"]]
    if claims.isna().all(axis=None):
        return []
    tied = recordings.outline(db, recording.name).sources
    lost = {tie: ids[ids.notna() & tied[tie].isna()] for tie, ids in claims.items()}
    return [f"Recorded {tie}s that the connectome lacks: {some(ids, LISTED)}." for tie, ids in lost.items() if len(ids)]
