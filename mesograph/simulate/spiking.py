"""Spiking point neurons with current-based synapses: leaky integrate-and-fire, and Izhikevich's model."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mesograph.schema.kernels import kernel
from mesograph.simulate.network import UNIT_RATE, Network, gap_current, send


@dataclass(frozen=True, eq=False)
class IntegrateAndFire:
    """tau dv/dt = rest - v + E - I + gap currents + input, integrated exactly. Times are in s, the rest in mV.

    A presynaptic spike adds its weight to E or I, which decay with `tau_excitation` and `tau_inhibition`. Above
    `threshold` a neuron spikes, and is held at `reset` for `refractory`.
    """

    tau: float = 0.02
    rest: float = -65.0
    threshold: float = -50.0
    reset: float = -65.0
    refractory: float = 0.002
    tau_excitation: float = 0.005
    tau_inhibition: float = 0.005
    dt: float = 1e-4

    @property
    def rheobase(self) -> float:
        """The least steady input that makes a neuron fire."""
        return self.threshold - self.rest

    @property
    def unit(self) -> float:
        """The input that is one unit of drive."""
        return (self.threshold - self.reset) * self.tau * UNIT_RATE

    @property
    def efficacy(self) -> float:
        """The weight with which one spike causes about one more."""
        return self.unit / UNIT_RATE / self.tau_excitation

    def start(self, network: Network, step: float, rng: np.random.Generator | None = None) -> SpikingState:
        """The network at rest, to be advanced `step` seconds at a time."""
        ticks, dt = divide(step, self.dt)
        taus = (self.tau_excitation, self.tau_inhibition)
        held = max(round(self.refractory / dt) - 1, 0)
        constants = (self.rest, self.threshold, self.reset, held, math.exp(-dt / self.tau))
        cells = np.array([*constants, *(_transfer(self.tau, tau, dt) for tau in taus)])[:, None]
        return SpikingState(network, ticks, dt, taus, cells, False, self.rest, 0.0)


@dataclass(frozen=True, eq=False)
class Izhikevich:
    """dv/dt = 0.04 v² + 5 v + 140 - u + E - I + gap currents + input and du/dt = a (b v - u), in mV and ms.

    Above 30 mV, v returns to `c` and u rises by `d`. The defaults give regular spiking; a = 0.1, d = 2 give fast
    spiking. `a` to `d` may have an entry a neuron. Synapses are as in `IntegrateAndFire`. Integration is Euler's.
    """

    a: float | np.ndarray = 0.02
    b: float | np.ndarray = 0.2
    c: float | np.ndarray = -65.0
    d: float | np.ndarray = 8.0
    tau_excitation: float = 0.005
    tau_inhibition: float = 0.005
    dt: float = 1e-4

    rheobase = 3.8
    unit = 8.0
    efficacy = 35.0

    def start(self, network: Network, step: float, rng: np.random.Generator | None = None) -> SpikingState:
        """The network at rest, to be advanced `step` seconds at a time."""
        ticks, dt = divide(step, self.dt)
        cells = np.array([np.full(network.size, value) for value in (self.a, self.b, self.c, self.d, 1e3 * dt)])
        taus = (self.tau_excitation, self.tau_inhibition)
        return SpikingState(network, ticks, dt, taus, cells, True, -70.0, -70.0 * cells[1])


def divide(step: float, longest: float) -> tuple[int, float]:
    """The fewest equal parts of `step` that are no longer than `longest`: their number and length."""
    parts = max(math.ceil(step / longest - 1e-9), 1)
    return parts, step / parts


def _transfer(membrane: float, synapse: float, dt: float) -> float:
    """What a synaptic current of 1, decaying, adds to the potential in `dt`."""
    gap = dt / membrane - dt / synapse
    return dt / membrane * math.exp(-dt / membrane) * (math.expm1(gap) / gap if gap else 1.0)


class SpikingState:
    """A running spiking network. `v` may be set to start from elsewhere."""

    def __init__(
        self,
        network: Network,
        ticks: int,
        dt: float,
        taus: tuple[float, float],
        cells: np.ndarray,
        izhikevich: bool,
        v: float,
        recovery: float | np.ndarray,
    ) -> None:
        self.v = np.full(network.size, v, dtype=np.float64)
        # Izhikevich's u, or the number of ticks for which an integrate-and-fire neuron stays refractory.
        self.recovery = np.full(network.size, recovery, dtype=np.float64)
        self.synaptic = np.zeros((2, network.size))
        self.constants = (ticks, izhikevich, cells, np.exp(-dt / np.array(taus)))
        self.wiring = network.arrays(dt)
        self.clock = 0

    def advance(self, current: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        current = np.ascontiguousarray(current, dtype=np.float64)
        result = _advance(current, self.v, self.recovery, self.synaptic, self.clock, *self.constants, *self.wiring)
        self.clock += len(current)
        return result


@kernel()
def _integrate(v: np.ndarray, held: np.ndarray, synaptic: np.ndarray, current: np.ndarray, cells: np.ndarray) -> None:
    rest, decay, from_excitation, from_inhibition = cells[0, 0], cells[4, 0], cells[5, 0], cells[6, 0]
    for i in range(len(v)):
        target = rest + current[i]
        free = target + (v[i] - target) * decay + from_excitation * synaptic[0, i] - from_inhibition * synaptic[1, i]
        v[i] = v[i] if held[i] > 0 else free
        held[i] -= 1.0


@kernel()
def _izhikevich(v: np.ndarray, u: np.ndarray, synaptic: np.ndarray, current: np.ndarray, cells: np.ndarray) -> None:
    dt = cells[4, 0]
    for i in range(len(v)):
        old = v[i]
        v[i] += dt * (0.04 * old * old + 5.0 * old + 140.0 - u[i] + current[i] + synaptic[0, i] - synaptic[1, i])
        u[i] += dt * cells[0, i] * (cells[1, i] * old - u[i])


@kernel()
def _above(v: np.ndarray, threshold: float, found: np.ndarray) -> int:
    """Write the places where `v` exceeds `threshold` into `found`, and return their number."""
    count = 0
    for start in range(0, len(v), 32):
        # Counting vectorises where searching does not, and most blocks hold no spike.
        low, high, hits = np.uint64(start), np.uint64(min(start + 32, len(v))), 0
        for i in range(low, high):
            hits += v[i] > threshold
        if hits:
            for i in range(low, high):
                found[count] = i
                count += v[i] > threshold
    return count


@kernel()
def receive(synaptic: np.ndarray, decay: np.ndarray, arrived: np.ndarray) -> None:
    """Let (2, neurons) synaptic variables decay, and move into them what has arrived."""
    for sign in range(2):
        values, new, factor = synaptic[sign], arrived[sign], decay[sign]
        for i in range(len(values)):
            # Left to decay, a silent synapse would reach subnormal numbers, on which processors crawl.
            values[i] = (values[i] * factor if values[i] > 1e-30 else 0.0) + new[i]
            new[i] = 0.0


@kernel()
def _advance(
    current: np.ndarray,
    v: np.ndarray,
    recovery: np.ndarray,
    synaptic: np.ndarray,
    clock: int,
    ticks: int,
    izhikevich: bool,
    cells: np.ndarray,
    decay: np.ndarray,
    connections: tuple,
    gaps: tuple,
    arriving: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    spikes, potential = np.zeros(current.shape), np.empty(current.shape)
    coupled: np.ndarray = np.flatnonzero(gaps[0][1:] > gaps[0][:-1])
    fired = np.empty(len(v) + 1, np.int64)
    for t in range(len(current)):
        total = current[t].copy()
        for tick in range(ticks):
            now = ((clock + t) * ticks + tick) % len(arriving)
            for i in coupled:
                drive, conductance = gap_current(i, v, gaps)
                total[i] = current[t, i] + drive - conductance * v[i]
            if izhikevich:
                _izhikevich(v, recovery, synaptic, total, cells)
            else:
                _integrate(v, recovery, synaptic, total, cells)
            for k in range(_above(v, 30.0 if izhikevich else cells[1, 0], fired)):
                i = fired[k]
                v[i], recovery[i] = (
                    (cells[2, i], recovery[i] + cells[3, i]) if izhikevich else (cells[2, 0], cells[3, 0])
                )
                spikes[t, i] += 1.0
                send(i, 1.0, now, connections, arriving)
            receive(synaptic, decay, arriving[now])
        for i in range(len(v)):
            potential[t, i] = v[i]
    return spikes, potential
