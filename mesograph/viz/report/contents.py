"""What a report is made from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mesograph.schema.model import Model
from mesograph.schema.recording import Recording
from mesograph.schema.result import Result
from mesograph.viz.scene import Scene

RANKS = {"upper quartile": 0.25, "lower quartile": 0.75, "median": 0.5, "worst": 1.0, "best": 0.0}
"""Where two fall on one source, the later names it."""
MOST_FRAMES, MOST_TRACES, MOST_SAMPLES = 300, 600, 100_000
"""Frames drawn of one source; and over all recordings, sources and their frames."""


@dataclass(frozen=True, eq=False)
class Forecasts:
    """The test frames of one recording, of which `frames` exist and the first are kept.

    `skill` has every source that can be scored, best first. `recorded` and `forecast` are indexed by time, have a
    column for some of those sources in the same order, and a blank row in each gap. `ranks` names the typical ones.
    """

    frames: int
    skill: pd.Series
    recorded: pd.DataFrame
    forecast: pd.DataFrame
    ranks: dict[str, str]

    @classmethod
    def of(cls, recording: Recording, forecast: np.ndarray, test: slice, horizon: int, among: int = 1) -> "Forecasts":
        """From a (frames, sources) forecast. The recording is one `among` so many, which share the room."""
        recorded, forecast = recording.dff[test], forecast[test]
        last = pd.DataFrame(recording.dff).ffill().shift(horizon).to_numpy()[test]
        scored = np.isfinite(recorded + forecast + last)
        missed, moved = (np.square(recorded - guess).sum(0, np.float64, where=scored) for guess in (forecast, last))
        skill = pd.Series(1 - missed / np.where(moved > 0, moved, np.nan), recording.sources.index)
        skill = skill.dropna().sort_values(ascending=False, kind="stable")

        shown = recording.frames(test).frames(slice(MOST_FRAMES))
        room = min(MOST_TRACES, MOST_SAMPLES // len(shown.time)) // among
        places = {round(share * (len(skill) - 1)): rank for rank, share in RANKS.items() if len(skill)}
        spaced = np.linspace(0, len(skill) - 1, min(room, len(skill))).round()
        names = skill.index[np.union1d(spaced, list(places)).astype(int)]
        columns, gaps = recording.sources.index.get_indexer(names), np.flatnonzero(np.diff(shown.segments)) + 1
        time = np.insert(shown.time, gaps, shown.time[gaps])
        traces = (np.insert(dff[:MOST_FRAMES, columns], gaps, np.nan, axis=0) for dff in (recorded, forecast))
        recorded, forecast = (pd.DataFrame(dff, time, names) for dff in traces)
        return cls(len(last), skill, recorded, forecast, {skill.index[at]: places[at] for at in sorted(places)})


@dataclass(frozen=True, eq=False)
class Contents:
    """`changed` names the inputs that make the model stale. `anatomy` and `recordings` describe those that do not.

    `scene` is None where the domains cannot be drawn. Its colours go `by` domain or filter, as do the other pictures'.
    """

    result: Result
    model: Model
    scene: Scene | None
    by: str
    forecasts: dict[str, Forecasts]
    anatomy: dict[str, int] = field(default_factory=dict)
    recordings: dict[str, Recording] = field(default_factory=dict)
    changed: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    note: str = ""
    credits: list[str] = field(default_factory=list)
