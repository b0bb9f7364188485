"""The parts of a linear-nonlinear-Poisson cell: a filter over the stimulus, and a learned curve from drive to rate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

KNOTS = np.linspace(-6, 6, 25)
BINS = np.linspace(KNOTS[0], KNOTS[-1], 241)
SMOOTHNESS = 10.0

_BASIS = np.maximum(1 - np.abs(BINS[:, None] - KNOTS) / (KNOTS[1] - KNOTS[0]), 0)  # (bins, knots)
_BEND = np.diff(np.eye(len(KNOTS)), 2, axis=0)
_PENALTY = SMOOTHNESS * _BEND.T @ _BEND + 1e-6 * np.eye(len(KNOTS))


def convolve(stimulus: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """The (frames,) drive of (inputs, lags) filters by a (frames, inputs) stimulus that is zero before it starts."""
    by_lag = filters.T.astype(stimulus.dtype) @ stimulus.T
    drive = np.zeros(len(stimulus))
    for lag, part in enumerate(by_lag):
        drive[lag:] += part[: len(part) - lag]
    return drive


def correlate(stimulus: np.ndarray, response: np.ndarray, lags: int) -> np.ndarray:
    """The transpose of `convolve`: (inputs, lags) sums of the response times the stimulus that many frames before."""
    later = sliding_window_view(np.pad(response.astype(stimulus.dtype), (0, lags - 1)), len(response))
    return (np.ascontiguousarray(later) @ stimulus).T.astype(np.float64)


@dataclass(frozen=True, eq=False)
class Nonlinearity:
    """A rising curve whose logarithm is linear between `KNOTS`. The drive should have about unit spread."""

    log_rates: np.ndarray

    def log_rate(self, drive: np.ndarray) -> np.ndarray:
        return np.interp(drive, KNOTS, self.log_rates)

    @classmethod
    def fit(cls, drive: np.ndarray, counts: np.ndarray) -> Nonlinearity:
        """Smoothed Poisson regression of counts on drives."""
        bins = np.rint(np.clip((drive - BINS[0]) / (BINS[1] - BINS[0]), 0, len(BINS) - 1)).astype(int)
        flat = cls(np.full(len(KNOTS), np.log(counts.mean())))
        return flat.refitted(np.bincount(bins, minlength=len(BINS)), np.bincount(bins, counts, len(BINS)))

    def refitted(self, exposure: np.ndarray, spikes: np.ndarray) -> Nonlinearity:
        """The same regression, started from this curve, on the frames and the spikes in each of `BINS`."""
        log_rates = self.log_rates.copy()
        for _ in range(30):
            expected = exposure * np.exp(_BASIS @ log_rates)
            gradient = _BASIS.T @ (spikes - expected) - _PENALTY @ log_rates
            step = np.linalg.solve(_BASIS.T * expected @ _BASIS + _PENALTY, gradient)
            log_rates += step / max(np.abs(step).max() / 2, 1)
            if np.abs(step).max() < 1e-3:
                break
        # Levelled outwards from the middle, where the data is.
        low, high = log_rates[len(KNOTS) // 2 :: -1], log_rates[len(KNOTS) // 2 :]
        return Nonlinearity(np.concatenate([np.minimum.accumulate(low)[:0:-1], np.maximum.accumulate(high)]))
