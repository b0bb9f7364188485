"""A network of stochastic integrate-and-fire cells seen through calcium, fitted by expectation-maximisation.

A cell's voltage leaks, sums the weights of the last frame's spikes and is reset by its own; it fires with a chance that
is logistic in the voltage. The E-step is mean-field: spikes are replaced by their probabilities.
"""

import numpy as np
from scipy.special import expit

from mesograph.infer._kalman import LANES
from mesograph.infer.deconvolution import Calcium, shared_rise
from mesograph.infer.frames import over_blocks
from mesograph.infer.glm import Firing, histories, minimise
from mesograph.schema.kernels import kernel
from mesograph.schema.progress import track

ROUNDS = 3
PENALTY = 1.0
"""The L1 penalty on a weight that is measured in standard errors."""

LEAK_STEP = 0.02


def integrate_and_fire(dff: np.ndarray, interval: float, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (pre, post) weights that the mask allows: their size in standard errors, and in log-odds a spike."""
    cells, rise = dff.shape[1], shared_rise(dff, interval)
    models: dict[int, Calcium] = {}
    spikes = np.empty(dff.shape, np.float32)
    scaled = np.zeros((cells + 2, cells))

    def first_guess(block: slice) -> None:
        model = models[block.start] = Calcium(dff[:, block], interval, rise)
        model.fit()
        spikes[:, block] = model.probability

    def expect(block: slice) -> None:
        model = models[block.start]
        for _ in range(3):
            model.update_spikes(odds[:, block])
        model.update_dynamics()
        spikes[:, block] = model.probability

    over_blocks(first_guess, cells, LANES, "Deconvolving")
    for done in track(range(ROUNDS), "Integrate and fire"):
        network = Network(np.where(np.isnan(dff), np.nan, spikes), allowed)
        scaled = minimise(network.objective, scaled, 15)
        if done < ROUNDS - 1:
            odds = network.spike_odds(scaled)
            over_blocks(expect, cells, LANES, "Deconvolving")
    return np.abs(scaled[:cells]), scaled[:cells] * network.step


class Network:
    """The likelihood of given spikes. Parameters are (cells + 2, cells), in standard errors: the weights, whose
    diagonal is the voltage after a reset; the thresholds; and a row whose first entry sets the leak.
    """

    def __init__(self, spikes: np.ndarray, allowed: np.ndarray) -> None:
        self.firing = Firing(spikes)
        self.inputs = histories(self.firing.centred, 1)  # (frames, pre)
        self.step = self.firing.standard_errors(self.inputs) * (allowed | np.eye(len(allowed), dtype=bool))

    def _run(self, scaled: np.ndarray) -> tuple[np.ndarray, float, np.ndarray, np.ndarray, float]:
        """The voltage; the loss; and its slopes in the voltage, in the input current and in the leak's parameter."""
        keep = expit(scaled[-1, 0] * LEAK_STEP)
        voltage = self.inputs @ (scaled[:-2] * self.step).astype(np.float32)
        _integrate(voltage, self.firing.spikes, keep)
        loss, error = self.firing.loss(voltage, scaled[-2])
        blame = error.copy()
        return (
            voltage,
            loss,
            error,
            blame,
            _back(blame, voltage, self.firing.spikes, keep) * keep * (1 - keep) * LEAK_STEP,
        )

    def objective(self, scaled: np.ndarray) -> tuple[float, np.ndarray]:
        _, loss, error, blame, leak_slope = self._run(scaled)
        size = np.hypot(scaled[:-2], 0.5)  # |weight|, rounded off at zero to keep it smooth
        slope = np.zeros(scaled.shape)
        slope[:-2] = self.inputs.T @ blame * self.step + PENALTY * scaled[:-2] / size
        slope[-2], slope[-1, 0] = self.firing.offset_slope(error), leak_slope
        return loss + PENALTY * size.sum(), slope

    def spike_odds(self, scaled: np.ndarray) -> np.ndarray:
        """(frames, cells) odds of a spike, from the cell's voltage and from what its targets did next."""
        voltage, _, _, blame, _ = self._run(scaled)
        log_odds = self.firing.log_odds(voltage, scaled[-2])
        log_odds[:-1] -= blame[1:] @ (scaled[:-2] * self.step).astype(np.float32).T
        return np.exp(np.clip(log_odds, -20, 5))


@kernel(fastmath=True)
def _integrate(voltage: np.ndarray, spikes: np.ndarray, keep: float) -> None:
    """Turn (frames, cells) input current into voltage, in place."""
    for t in range(1, len(voltage)):
        for i in range(voltage.shape[1]):
            voltage[t, i] += keep * (1 - spikes[t - 1, i]) * voltage[t - 1, i]


@kernel(fastmath=True)
def _back(slope: np.ndarray, voltage: np.ndarray, spikes: np.ndarray, keep: float) -> float:
    """Turn the slope in the voltage into that in the current, in place, and return the slope in `keep`."""
    total = 0.0
    for t in range(len(slope) - 2, -1, -1):
        for i in range(slope.shape[1]):
            carried = slope[t + 1, i] * (1 - spikes[t, i])
            slope[t, i] += keep * carried
            total += carried * voltage[t, i]
    return total
