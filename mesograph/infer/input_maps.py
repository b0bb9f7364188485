"""The response of each recorded cell to a recording's stimulus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mesograph.infer.frames import over_blocks
from mesograph.infer.signals import Signals
from mesograph.infer.stimulation import Response, fit_response, likelihood
from mesograph.schema.errors import MesographError
from mesograph.schema.recording import Recording

TRAINING_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class InputMap:
    """A model for each source, over the stimulus columns `inputs`.

    `likelihoods` has a row a source: the mean probability of the last fifth of its counts under a `model` fitted to
    the rest, and under a `constant` rate.
    """

    inputs: pd.Index
    responses: dict[str, Response]
    likelihoods: pd.DataFrame

    @property
    def weights(self) -> pd.DataFrame:
        """`input, source, lag, score, weight`. An input has one score for all its lags."""
        tables = []
        for source, response in self.responses.items():
            inputs, lags = np.indices(response.filters.shape).reshape(2, -1)
            columns = {"lag": lags, "score": response.score[inputs], "weight": response.filters.ravel()}
            tables.append(pd.DataFrame({"input": self.inputs[inputs], "source": source, **columns}))
        return pd.concat(tables, ignore_index=True)


def map_inputs(
    recording: Recording,
    sources: Sequence[str] | None = None,
    method: str = "gamp",
    lags: int = 1,
    connections: int | None = None,
) -> InputMap:
    """Fit `sources`, by default all that are active. Traces that are not spike counts are deconvolved first."""
    if recording.stimulus.empty:
        raise MesographError(f"Recording {recording.name!r} has no stimulus. Load it with --stimulus.")
    if sources is not None:
        columns = recording.sources.index.get_indexer(list(sources))
        if (columns < 0).any():
            raise MesographError(f"Recording {recording.name!r} has no source {sources[int(columns.argmin())]!r}.")
        recording = replace(recording, dff=recording.dff[:, columns], sources=recording.sources.iloc[columns])
    signals = Signals(recording)
    stimulus = np.full((len(signals.dff), recording.stimulus.shape[1]), np.nan, np.float32)
    stimulus[signals.rows] = recording.stimulus
    split, names = round(TRAINING_SHARE * len(stimulus)), recording.sources.index[signals.live]

    def fit(column: slice) -> tuple[Response, tuple[float, float]]:
        counts = signals.spikes[:, column.start]
        response, early, late = fit_response(stimulus, counts, method, lags, connections), *np.split(counts, [split])
        if not ((early > 0).any() and (late >= 0).any() and 5 * lags <= split):
            return response, (np.nan, np.nan)
        rate = fit_response(stimulus[:split], early, method, lags, connections).rate(stimulus)[split:]
        return response, (likelihood(rate, late), likelihood(np.nanmean(early), late))

    responses, likelihoods = zip(*over_blocks(fit, signals.spikes.shape[1], 1, "Mapping inputs"), strict=True)
    table = pd.DataFrame(likelihoods, names, ["model", "constant"])
    return InputMap(recording.stimulus.columns, dict(zip(names, responses, strict=True)), table)
