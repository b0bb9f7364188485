"""Linear-nonlinear neurons: a leaky sum of delayed inputs, passed through a static nonlinearity."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mesograph.schema.errors import MesographError
from mesograph.schema.kernels import kernel
from mesograph.simulate.network import UNIT_RATE, Network, gap_current, send

NONLINEARITIES = {"saturating": 0.8, "rectified": 1.0, "sigmoid": 0.25, "linear": 1.0, "binary": 1.0}
"""Each with about its steepest slope under background noise."""


@dataclass(frozen=True, eq=False)
class LinearNonlinear:
    """tau dv/dt = -(1 + shunt I) v + E - I + gap currents + input, with output f(gain (v - threshold)).

    E and I are the weighted, delayed outputs of the excitatory and inhibitory partners. With `shunt` above zero,
    inhibition divides as well as subtracts, so that it can gate and normalise. f is one of `NONLINEARITIES`;
    "saturating" is tanh above zero and zero below. An output of 1 is `rate` Hz. With `poisson`, a neuron draws spikes
    at its rate, and its partners receive those. The first four parameters may have an entry a neuron.
    """

    tau: float | np.ndarray = 0.05
    threshold: float | np.ndarray = 0.0
    gain: float | np.ndarray = 1.0
    shunt: float | np.ndarray = 0.0
    nonlinearity: str = "saturating"
    rate: float = 60.0
    poisson: bool = False

    def __post_init__(self) -> None:
        if self.nonlinearity not in NONLINEARITIES:
            raise MesographError(f"There is no nonlinearity {self.nonlinearity!r}. Use {', '.join(NONLINEARITIES)}.")

    @property
    def efficacy(self) -> float:
        """The weight with which one spike causes about one more."""
        return 1 / (NONLINEARITIES[self.nonlinearity] * float(np.mean(self.gain)))

    @property
    def unit(self) -> float:
        """The input that is one unit of drive."""
        return self.efficacy * UNIT_RATE / self.rate

    @property
    def rheobase(self) -> float:
        """The least steady input that makes a neuron fire."""
        return float(np.mean(self.threshold))

    def start(self, network: Network, step: float, rng: np.random.Generator | None = None) -> RateState:
        """The network at rest, to be advanced `step` seconds at a time. Every delay is at least one step."""
        return RateState(self, network, step, rng or np.random.default_rng(0))


def binary_threshold(threshold: float | np.ndarray = 0.0) -> LinearNonlinear:
    """McCulloch-Pitts neurons, which have no memory: 1 while the weighted sum of inputs exceeds `threshold`."""
    return LinearNonlinear(tau=0.0, threshold=threshold, nonlinearity="binary", rate=30.0)


class RateState:
    """A running network of linear-nonlinear neurons."""

    def __init__(self, model: LinearNonlinear, network: Network, step: float, rng: np.random.Generator) -> None:
        tau, self.threshold, self.gain, shunt = (
            np.full(network.size, value, dtype=np.float64)
            for value in (model.tau, model.threshold, model.gain, model.shunt)
        )
        self.cells = (step / np.maximum(tau, 1e-12), self.threshold, self.gain, shunt)
        self.firing = (list(NONLINEARITIES).index(model.nonlinearity), model.rate * step, model.poisson, rng)
        self.wiring = network.arrays(step, shortest=1)
        self.v, self.clock = np.zeros(network.size), 0

    def advance(self, current: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        current = np.ascontiguousarray(current, dtype=np.float64)
        result = _advance(current, self.v, self.clock, self.cells, *self.firing, *self.wiring)
        self.clock += len(current)
        return result

    def calibrate(self, v: np.ndarray, active: float | np.ndarray, pace: float = 1.0) -> None:
        """Move thresholds and gains so that, over the (steps, neurons) sample `v`, each neuron is above its
        threshold for the share `active` of the time and just reaches saturation."""
        ranked = np.sort(v, axis=0)
        low = ranked[((1 - np.asarray(active)) * (len(v) - 1)).astype(int), np.arange(v.shape[1])]
        high = ranked[int(0.99 * (len(v) - 1))]
        self.threshold += pace * (low - self.threshold)
        self.gain *= (1.5 / np.maximum(high - low, 1e-3) / self.gain) ** pace


@kernel()
def _nonlinearity(x: float, shape: int) -> float:
    if shape == 0:
        return np.tanh(x) if x > 0 else 0.0
    if shape == 1:
        return max(x, 0.0)
    if shape == 2:
        return 0.5 + 0.5 * np.tanh(0.5 * x)
    if shape == 3:
        return x
    return 1.0 if x > 0 else 0.0


@kernel()
def _advance(
    current: np.ndarray,
    v: np.ndarray,
    clock: int,
    cells: tuple,
    shape: int,
    full_count: float,
    poisson: bool,
    rng: np.random.Generator,
    connections: tuple,
    gaps: tuple,
    arriving: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    leak, threshold, gain, shunt = cells
    steps, size = current.shape
    spikes, potential = np.empty((steps, size)), np.empty((steps, size))
    unshunted = np.exp(-leak)
    for t in range(steps):
        now = (clock + t) % len(arriving)
        for i in range(size):
            inhibition = arriving[now, 1, i]
            drive, conductance = gap_current(i, v, gaps)
            conductance += 1.0 + shunt[i] * max(inhibition, 0.0)
            # Exponential Euler, which is stable however strong the conductances are.
            rest = (drive + current[t, i] + arriving[now, 0, i] - inhibition) / conductance
            decay = unshunted[i] if conductance == 1.0 else np.exp(-leak[i] * conductance)
            potential[t, i] = rest + (v[i] - rest) * decay
        arriving[now] = 0.0
        for i in range(size):
            v[i] = potential[t, i]
            output = _nonlinearity(gain[i] * (v[i] - threshold[i]), shape)
            if poisson:
                output = rng.poisson(output * full_count) / full_count if output > 0 else 0.0
            spikes[t, i] = output * full_count
            if output != 0.0:
                send(i, output, now, connections, arriving)
    return (np.rint(spikes) if poisson else spikes), potential
