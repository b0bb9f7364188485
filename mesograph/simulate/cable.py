"""Conductance-based compartments, passive or with Hodgkin and Huxley's channels.

Inside, the units are ms, mV, nA, µS and nF. Each step is implicit Euler, solved exactly along the trees by Hines'
elimination.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import exprel

from mesograph.schema.kernels import kernel
from mesograph.simulate.morphology import Morphology, input_conductances
from mesograph.simulate.network import UNIT_RATE, Network, gap_current, send
from mesograph.simulate.spiking import divide, receive

PER_AREA = 1e-5  # µF, mS or µA per cm², times µm², in nF, µS or nA
E_SODIUM, E_POTASSIUM, E_EXCITATION, E_INHIBITION = 50.0, -77.0, 0.0, -80.0
REST, SPIKE, FULL_RELEASE = -65.0, -10.0, 10.0
TABLE_LOW, TABLE_STEP, TABLE_ROWS = -150.0, 0.25, 1000
UPDATES_A_CALL = 30_000_000


@dataclass(frozen=True, eq=False)
class Cable:
    """A membrane: conductances in mS/cm², `capacitance` in µF/cm², `resistivity` in Ω cm, times in s.

    The network joins compartments, and its weights and gap junctions are in nS. With sodium channels, a synapse opens
    when a spike reaches its presynaptic compartment. Without them release is graded: the conductance settles at its
    weight for each 10 mV of presynaptic depolarisation, and 10 mV at the soma counts as `UNIT_RATE` Hz.
    Input is µA/cm² over a neuron's whole membrane, or with `electrode` nA into its soma.
    """

    leak: float = 0.1
    leak_reversal: float = REST
    sodium: float = 0.0
    potassium: float = 0.0
    capacitance: float = 1.0
    resistivity: float = 100.0
    tau_synapse: float = 0.003
    electrode: bool = False
    dt: float = 1e-3

    @property
    def efficacy(self) -> float:
        """The conductance with which one spike causes about one more, over the input conductance where it acts."""
        return 0.3 if self.sodium else FULL_RELEASE / (E_EXCITATION - REST)

    @property
    def unit(self) -> float:
        """The input that is one unit of drive."""
        return 2.0 if self.sodium else FULL_RELEASE * self.leak

    @property
    def rheobase(self) -> float:
        """About the least steady input with which background noise makes a neuron fire."""
        return 1.5 if self.sodium else 0.0

    def axial(self, morphology: Morphology) -> np.ndarray:
        """Each compartment's conductance to its parent, in µS."""
        return 100 * morphology.coupling / self.resistivity

    def input_conductances(self, morphology: Morphology) -> np.ndarray:
        """Each compartment's input conductance at rest, in nS."""
        m, h, n = _gates(np.array([REST]))[0][0]
        membrane = (self.leak + self.sodium * m**3 * h + self.potassium * n**4) * PER_AREA * morphology.area
        return 1e3 * input_conductances(membrane, self.axial(morphology), morphology.parent)

    def start(self, morphology: Morphology, network: Network, step: float) -> CableState:
        """The compartments at rest, to be advanced `step` seconds at a time."""
        return CableState(self, morphology, network, step)


def hodgkin_huxley(**changes: Any) -> Cable:
    """The squid axon's membrane at 6.3 °C, in every compartment."""
    squid: dict = {"leak": 0.3, "leak_reversal": -54.4, "sodium": 120.0, "potassium": 36.0, "dt": 5e-5}
    return Cable(**squid | changes)


def _gates(v: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The steady values of m, h and n, and their rates in 1/ms, each (len(v), 3)."""
    opening = np.c_[1 / exprel(-(v + 40) / 10), 0.07 * np.exp(-(v + 65) / 20), 0.1 / exprel(-(v + 55) / 10)]
    closing = np.c_[4 * np.exp(-(v + 65) / 18), 1 / (1 + np.exp(-(v + 35) / 10)), 0.125 * np.exp(-(v + 65) / 80)]
    return opening / (opening + closing), opening + closing


class CableState:
    """Running compartments. `advance` reports the somata; `v` has every compartment."""

    def __init__(self, model: Cable, morphology: Morphology, network: Network, step: float) -> None:
        ticks, dt = divide(step, model.dt)
        size, area, parent = len(morphology.area), PER_AREA * morphology.area, morphology.parent
        self.v = np.full(size, REST if model.sodium else model.leak_reversal)
        self.gates, self.synaptic = _gates(self.v)[0], np.zeros((2, size))
        steady, rate = _gates(TABLE_LOW + TABLE_STEP * np.arange(TABLE_ROWS))
        kept = np.exp(-1e3 * dt * rate)
        table = np.c_[kept, steady * (1 - kept)]  # (potentials, 6): a gate becomes gate * kept + the rest
        axial = model.axial(morphology)
        to_neighbours = axial + np.bincount(parent[parent >= 0], axial[parent >= 0], size)
        share = np.isin(np.arange(size), morphology.soma).astype(np.float64) if model.electrode else area
        tree = (parent, axial, to_neighbours, area, share, morphology.neuron, morphology.soma)
        storage = model.capacitance / (1e3 * dt)
        membrane = np.array([storage, model.leak, model.leak_reversal, model.sodium, model.potassium])
        self.constants = (ticks, dt, tree, membrane, table, np.full(2, np.exp(-dt / model.tau_synapse)))
        self.wiring = network.arrays(dt)
        self.clock = 0

    def advance(self, current: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        current = np.ascontiguousarray(current, dtype=np.float64)
        results = []
        # Ctrl-C waits for the kernel, so large trees take few steps a call.
        for part in np.array_split(current, 1 + len(current) * self.constants[0] * len(self.v) // UPDATES_A_CALL):
            results.append(_advance(part, self.v, self.gates, self.synaptic, self.clock, *self.constants, *self.wiring))
            self.clock += len(part)
        spikes, potential = np.concatenate(results, axis=1)
        return spikes, potential


@kernel(inline="always")
def _move_gate(gate: float, table: np.ndarray, row: int, part: float, which: int) -> float:
    low = gate * table[row, which] + table[row, which + 3]
    return low + part * (gate * table[row + 1, which] + table[row + 1, which + 3] - low)


@kernel(fastmath=True)
def _add_channels(
    v: np.ndarray, gates: np.ndarray, table: np.ndarray, area: np.ndarray, membrane: np.ndarray, system: np.ndarray
) -> None:
    for i in range(len(v)):
        place = min(max((v[i] - TABLE_LOW) / TABLE_STEP, 0.0), TABLE_ROWS - 1.001)
        row = int(place)
        m = gates[i, 0] = _move_gate(gates[i, 0], table, row, place - row, 0)
        h = gates[i, 1] = _move_gate(gates[i, 1], table, row, place - row, 1)
        n = gates[i, 2] = _move_gate(gates[i, 2], table, row, place - row, 2)
        sodium, potassium = area[i] * membrane[3] * m * m * m * h, area[i] * membrane[4] * (n * n) * (n * n)
        system[0, i] += sodium + potassium
        system[1, i] += sodium * E_SODIUM + potassium * E_POTASSIUM


@kernel(error_model="numpy")
def _solve(diagonal: np.ndarray, right: np.ndarray, parent: np.ndarray, axial: np.ndarray) -> None:
    """Leave the new potentials in `right`. A root's `axial` is zero, so its parent of -1 does no harm."""
    for i in range(len(parent) - 1, -1, -1):
        diagonal[i] = 1.0 / diagonal[i]
        diagonal[parent[i]] -= axial[i] * axial[i] * diagonal[i]
        right[parent[i]] += axial[i] * diagonal[i] * right[i]
    for i in range(len(parent)):
        right[i] = (right[i] + axial[i] * right[parent[i]]) * diagonal[i]


@kernel()
def _advance(
    current: np.ndarray,
    v: np.ndarray,
    gates: np.ndarray,
    synaptic: np.ndarray,
    clock: int,
    ticks: int,
    dt: float,
    tree: tuple,
    membrane: np.ndarray,
    table: np.ndarray,
    decay: np.ndarray,
    connections: tuple,
    gaps: tuple,
    arriving: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    parent, axial, to_neighbours, area, share, neuron, soma = tree
    storage, leak, reversal, active = membrane[0], membrane[1], membrane[2], membrane[3] > 0
    spikes, potential = np.zeros(current.shape), np.empty(current.shape)
    coupled: np.ndarray = np.flatnonzero(gaps[0][1:] > gaps[0][:-1])
    releasing: np.ndarray = np.flatnonzero(connections[0][1:] > connections[0][:-1])
    system = np.empty((2, len(v)))
    diagonal, new = system[0], system[1]
    for t in range(len(current)):
        steady = area * leak * reversal + share * current[t][neuron]
        for tick in range(ticks):
            now = ((clock + t) * ticks + tick) % len(arriving)
            for i in range(len(v)):
                excitation, inhibition = 1e-3 * synaptic[0, i], 1e-3 * synaptic[1, i]
                diagonal[i] = area[i] * (storage + leak) + to_neighbours[i] + excitation + inhibition
                new[i] = area[i] * storage * v[i] + steady[i] + excitation * E_EXCITATION + inhibition * E_INHIBITION
            for i in coupled:
                drive, conductance = gap_current(i, v, gaps)
                diagonal[i] += 1e-3 * conductance
                new[i] += 1e-3 * drive
            if active:
                _add_channels(v, gates, table, area, membrane, system)
            _solve(diagonal, new, parent, axial)
            for i in releasing:
                output = _output(v[i], new[i], active, reversal, 1 - decay[0])
                if output > 0:
                    send(i, output, now, connections, arriving)
            for k, i in enumerate(soma):
                spikes[t, k] += _output(v[i], new[i], active, reversal, UNIT_RATE * dt)
                potential[t, k] = new[i]
            for i in range(len(v)):
                v[i] = new[i]
            receive(synaptic, decay, arriving[now])
    return spikes, potential


@kernel()
def _output(old: float, new: float, active: bool, rest: float, graded: float) -> float:
    """1 when an active membrane spikes. For a passive one, `graded` for each `FULL_RELEASE` mV above rest."""
    if active:
        return 1.0 if old <= SPIKE and new > SPIKE else 0.0
    return graded * max(new - rest, 0.0) / FULL_RELEASE
