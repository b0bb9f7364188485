"""Generalised approximate message passing for a linear-nonlinear-Poisson cell with few inputs.

An input's filter is all zero or all free. With one lag that is plain GAMP with a sparse prior; with more it is hybrid
GAMP, in which the lags of an input pool their evidence. The prior and the nonlinearity are learned along the way.
"""

import numpy as np
from scipy.special import expit, logit

from mesograph.infer._quadrature import posterior_sums
from mesograph.infer.lnp import BINS, KNOTS, Nonlinearity, convolve, correlate
from mesograph.schema.progress import track

ROUNDS = 200
FAINT = 0.05
"""Filters shorter than this hardly move the rate. Where no input matters, they would shrink for ever."""
FINE = 8
TABLE = np.linspace(BINS[0], BINS[-1], FINE * (len(BINS) - 1) + 1)
"""The drives at which the curve is tabulated."""


def gamp(stimulus: np.ndarray, counts: np.ndarray, lags: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit (frames,) counts, NaN where missing, to a standardised (frames, inputs) stimulus.

    Returns the (inputs, lags) filters, each input's log-odds of mattering, and each frame's drive as predicted without
    that frame.
    """
    seen, squared = ~np.isnan(counts), stimulus**2
    prior, output = GroupPrior(stimulus.shape[1], lags), PoissonOutput(counts[seen])
    mean, variance = prior.moments()
    blend, slope, curvature = mean, *np.zeros((2, len(counts)))
    damping, last_move = 0.5, np.zeros(mean.shape)
    for done in track(range(ROUNDS), "Passing messages"):
        spread = convolve(squared, variance) + 1e-9
        drive = convolve(stimulus, mean) - spread * slope
        new_slope, new_curvature = output.respond(drive[seen], spread[seen])
        share = damping if done else 1.0
        slope[seen] += share * (new_slope - slope[seen])
        curvature[seen] += share * (new_curvature - curvature[seen])
        blend = blend + share * (mean - blend)

        noise = 1 / np.maximum(correlate(squared, curvature, lags), 1e-6)
        new_mean, variance, odds = prior.denoise(blend + noise * correlate(stimulus, slope, lags), noise)
        move, mean = new_mean - mean, new_mean
        # Correlated stimuli make the messages swing to and fro; shorter steps calm them.
        if np.vdot(move, last_move) < -0.5 * np.vdot(last_move, last_move):
            damping = max(0.7 * damping, 0.02)
        last_move = move
        if done > 10 and np.linalg.norm(move) < 4e-3 * damping * np.linalg.norm(mean).clip(FAINT):
            break
    return mean, odds, drive


class GroupPrior:
    """A `share` of the inputs matter, and their weights at each lag are Gaussian."""

    def __init__(self, inputs: int, lags: int) -> None:
        self.inputs, self.share = inputs, 0.1
        self.mean, self.variance = np.zeros(lags), np.full(lags, 1 / (self.share * inputs * lags))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The (inputs, lags) mean and variance of the weights before any data."""
        variance = np.tile(self.share * self.variance, (self.inputs, 1))
        return np.zeros(variance.shape), variance

    def denoise(self, seen: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Posterior means, variances and group log-odds of (inputs, lags) weights seen through Gaussian noise.

        The prior then moves towards them.
        """
        total = noise + self.variance
        evidence = np.log(noise / total) + seen**2 / noise - (seen - self.mean) ** 2 / total
        odds = logit(self.share) + evidence.sum(axis=1) / 2
        chance = expit(odds)[:, None]
        mean, variance = (seen * self.variance + self.mean * noise) / total, self.variance * noise / total

        # Made-up inputs, one that matters and a twentieth more that do not, keep the prior sparse where data is silent.
        count = chance.sum() + 1
        self.share, self.mean = count / (1.05 * self.inputs + 2), (chance * mean).sum(axis=0) / count
        scatter = (chance * ((mean - self.mean) ** 2 + variance)).sum(axis=0)
        self.variance = (scatter + self.mean**2 + self.variance) / count
        return chance * mean, chance * (variance + (1 - chance) * mean**2), odds


class PoissonOutput:
    """Counts are Poisson with a rate that is a learned function of the drive plus Gaussian noise."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts, self.noise = counts, 0.02
        rate = counts.mean()
        gain = np.sqrt(np.log1p(np.clip((counts.var() - rate) / rate**2, 0.1, 3)))
        self.curve = Nonlinearity(np.log(rate) + gain * KNOTS - gain**2 / 2)

    def respond(self, drive: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slope and curvature of the log-likelihood in a drive that is known to within a variance of `spread`.

        The curve and the noise then move towards the posterior.
        """
        spread = spread + self.noise
        # Large counts pin the drive down more finely, so the quadrature needs more points.
        points = 2 * int(np.clip(4 * np.sqrt(1 + spread.mean() * self.counts.max()), 5, 60)) + 1
        nodes = np.linspace(-4.5, 4.5, points)
        width, step, log_rates = np.sqrt(spread), TABLE[1] - TABLE[0], self.curve.log_rate(TABLE)
        curve = np.column_stack([log_rates, np.exp(log_rates)])
        (shift, square), binned = posterior_sums(
            (drive - TABLE[0]) / step, width / step, self.counts, nodes, curve, FINE
        )
        slope, curvature = shift / width, (1 - square + shift**2) / spread
        self.curve = self.curve.refitted(*binned)
        self.noise *= np.clip((slope**2).sum() / max(curvature.sum(), 1e-9), 0.8, 1.2)
        return slope, np.maximum(curvature, 0)
