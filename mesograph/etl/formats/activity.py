"""Traces, behaviour and stimulus from whatever holds them, joined into one `Recording`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mesograph.etl.dff import WINDOW, delta_f_over_f
from mesograph.etl.files import existing, reading, suffix
from mesograph.etl.formats import suite2p
from mesograph.etl.formats.arrays import is_zarr, read_array, read_zarr
from mesograph.etl.formats.behaviour import on_frames
from mesograph.etl.formats.npy import read_npy
from mesograph.etl.formats.sources import sources_of, with_table
from mesograph.etl.formats.traces import DFF, RAW, Request, Traces, read_plain, read_signals, time_fault
from mesograph.etl.ledger import digest
from mesograph.etl.tables import TableLike, some
from mesograph.etl.units import UM, UnitLike, given_unit
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import stage
from mesograph.schema.recording import GAP_FACTOR, Recording
from mesograph.schema.report import LoadReport


def read_recording(
    traces: Any,
    *,
    name: str,
    signal: str | None = None,
    behaviour: TableLike | None = None,
    stimulus: TableLike | None = None,
    sources: TableLike | None = None,
    columns: Mapping[str, str] | None = None,
    rate: float | None = None,
    series: str | None = None,
    time_axis: int | None = None,
    unit: str | None = None,
    voxel: UnitLike | None = None,
    baseline: str = "bleach",
    window: float = WINDOW,
) -> tuple[Recording, LoadReport]:
    """Read and check one recording. `sources["neuron"]` holds the id that each trace claims, checked against nothing.

    The options are described with `load_activity`. Without `unit` or `voxel`, the sources' positions are µm in a table,
    and are left out where they are pixels.
    """
    if signal not in (RAW, DFF, None):
        raise MesographError(f"The signal is raw or dff, not {signal!r}.")
    file = str(traces) if isinstance(traces, str | Path) else "the traces"
    report, scale = LoadReport(), given_unit(unit, voxel)
    labels = existing(sources) if isinstance(sources, str | Path) and suffix(sources) == ".jld2" else None
    request = Request(report, signal, series, scale, time_axis, labels, columns or {})
    found = _open(traces, request)
    time = _time(found, rate, file, report)
    table = sources_of(found, file)
    if sources is not None and not labels:
        table = with_table(table, request.table(sources, "the table of sources"), scale or UM, report)
    variables = {
        what: on_frames(own if given is None else read_signals(request.table(given, f"the {what}")), time, what, report)
        for what, own, given in (("behaviour", found.behaviour, behaviour), ("stimulus", found.stimulus, stimulus))
    }
    if unused := [theirs for ours, theirs in request.columns.items() if ours not in request.mapped]:
        raise MesographError(f"No table has the columns that --column names: {some(unused)}.")
    signal = _signal(found, signal, file)
    values = _measured(found.values, signal, file, table.index, report)
    dff, method = values, {"signal": DFF}
    if signal == RAW:
        dff, method = delta_f_over_f(time, values, baseline, window)
        _check_baselines(values, dff, file, table.index, report)
    recording = Recording(name, time, dff, table, variables["behaviour"], variables["stimulus"], method)
    report.kept = {"frames": len(time), "sources": len(table)}
    report.kept |= {f"{what} variables": len(kept.columns) for what, kept in variables.items() if kept.size}
    _note_timing(recording, report)
    report.digest = digest(time, dff, table.astype("str"), *variables.values())
    return recording, report


def _open(source: Any, request: Request) -> Traces:
    if isinstance(source, np.ndarray):
        return read_array(source, "The array", request, time_axis=0)
    if not isinstance(source, str | Path):
        return read_plain(request.table(source, "the traces"), request.report)
    path = existing(source)
    with stage(f"Reading {path.name}"), reading(path, "traces"):
        if is_zarr(path):
            return read_zarr(path, request)
        if suite2p.planes(path):
            return suite2p.read_suite2p(path, request)
        if suffix(path) == ".npy":
            return read_array(read_npy(path), str(path), request)
        if suffix(path) in (".nwb", ".mat", ".h5", ".hdf5"):
            return _open_hdf5(path, request)
    return read_plain(request.table(path, str(path)), request.report)


def _open_hdf5(path: Path, request: Request) -> Traces:
    from mesograph.etl.formats import caiman, flavell, hdf5, matlab, nwb

    if suffix(path) in (".nwb", ".mat"):
        return (nwb.read_nwb if suffix(path) == ".nwb" else matlab.read_matlab)(path, request)
    with hdf5.open_hdf5(path) as file:
        if flavell.TRACES in file:
            return flavell.read_flavell(file, path, request)
        if "estimates" in file:
            return caiman.read_caiman(file, str(path), request)
        matrices = {name: dataset for name, dataset in hdf5.datasets(file).items() if dataset.ndim == 2}
        return read_array(request.choose(path, matrices), str(path), request)


def _time(traces: Traces, rate: float | None, file: str, report: LoadReport) -> np.ndarray:
    if traces.values.ndim != 2 or len(traces.values) < 2 or not traces.values.size:
        raise MesographError(f"{file}: traces need two frames and one source at the least, not {traces.values.shape}.")
    frames = len(traces.values)
    if traces.time is None:
        rate = traces.rate if rate is None else rate
        if rate is None or not 0 < rate < np.inf:
            raise MesographError(
                f"{file} has no time column or frame rate. Give a positive --rate, in frames a second."
            )
        return np.arange(frames) / rate
    time = np.asarray(traces.time, dtype=np.float64).ravel()
    if len(time) != frames:
        raise MesographError(f"{file} has {len(time):,} times for {frames:,} frames. Check which axis is time.")
    if fault := time_fault(time):
        raise MesographError(f"{file}, frame {fault[0]}: {fault[1]}.")
    if rate is not None:
        report.notes.append(f"{file} has its own times, so --rate was not used.")
    return time


def _signal(traces: Traces, given: str | None, file: str) -> str:
    if traces.signal and given and traces.signal != given:
        raise MesographError(f"{file} holds {traces.signal} signal, not {given}. Use --signal {traces.signal}.")
    if not (signal := traces.signal or given):
        raise MesographError(f"{file} does not say whether it is dF/F. Give --signal raw or --signal dff.")
    return signal


def _measured(traces: np.ndarray, signal: str, file: str, names: pd.Index, report: LoadReport) -> np.ndarray:
    """A copy that is NaN wherever the input is not a measurement."""
    with np.errstate(over="ignore"):
        values = traces.astype(np.float32 if signal == DFF else np.result_type(traces, np.float32), order="C")
    values[np.isinf(values)] = np.nan
    if (missing := np.isnan(values)).all():
        raise MesographError(f"{file} holds no numbers. Export the traces again.")
    _note_sources("Missing frames", missing.sum(axis=0), names, report)
    if (flat := np.fmin.reduce(values) == np.fmax.reduce(values)).any():
        fate = "stored as given" if signal == DFF else "kept as missing"
        report.notes.append(f"Flat traces, {fate}: {some(names[flat], 12)}.")
    if signal == RAW:
        values[:, flat] = np.nan
        if (blanked := (values == 0).any(axis=1) & ~(np.abs(values) > 0).any(axis=1)).any():
            values[blanked] = np.nan
            report.notes.append(
                f"Frames that are zero in every source, kept as missing: {some(np.flatnonzero(blanked))}."
            )
    return values


def _check_baselines(raw: np.ndarray, dff: np.ndarray, file: str, names: pd.Index, report: LoadReport) -> None:
    measured = ~np.isnan(raw)
    lost = (measured & np.isnan(dff)).sum(axis=0)
    if lost.sum() >= measured.sum() / 2:
        raise MesographError(
            f"Most traces of {file} are flat or have no baseline above zero. If it is dF/F, use --signal dff."
        )
    _note_sources("Frames whose baseline is too near zero for a ratio, kept as missing", lost, names, report)


def _note_sources(what: str, counts: np.ndarray, names: pd.Index, report: LoadReport) -> None:
    if cells := [f"{names[i]} ({counts[i]:,})" for i in np.argsort(-counts, kind="stable") if counts[i]]:
        report.notes.append(f"{what}, by source: {some(cells, 12)}.")


def _note_timing(recording: Recording, report: LoadReport) -> None:
    steps = np.diff(recording.time)
    gaps = steps > GAP_FACTOR * recording.interval
    if gaps.any():
        pauses = [f"{steps[i]:.4g} s after {recording.time[i]:g} s" for i in np.flatnonzero(gaps)]
        report.notes.append(f"Gaps in time, which no training window spans: {some(pauses)}.")
    if np.ptp(steps[~gaps]) > recording.interval / 10:
        low, high = steps[~gaps].min(), steps[~gaps].max()
        report.notes.append(f"Frames are uneven, {low:.3g} to {high:.3g} s apart. Horizons count frames, not seconds.")
