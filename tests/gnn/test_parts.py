"""The pieces of the model, against answers worked out another way."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import coo_array
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score

from mesograph.gnn import blocks, ridge
from mesograph.gnn.activity import Activity
from mesograph.gnn.baselines import LEVEL, Baselines
from mesograph.gnn.batches import Draw
from mesograph.gnn.communities import communities
from mesograph.gnn.devices import seeded
from mesograph.gnn.domains import learned_domains, stability
from mesograph.gnn.model import Subject
from mesograph.gnn.objective import Objective
from mesograph.gnn.portraits import architectures
from mesograph.gnn.reads import informed
from mesograph.gnn.rollout import Rollout
from mesograph.gnn.spheres import Spheres
from mesograph.gnn.stages import Stages
from mesograph.gnn.wiring import Wiring
from mesograph.schema.circuit import Circuit
from mesograph.schema.recording import Recording, source_table
from mesograph.simulate.planted import planted_functions
from tests.tissues import random_circuit

TISSUE = planted_functions(neurons=40, frames=300)


def random_network(circuit, recording):
    animal = Subject.of(recording, Wiring.of(circuit, recording)).animal(recording, 2)
    network = Stages([animal], device="cpu").start(1)
    with seeded(0):
        network.basis.out.data.normal_()
    return network, animal


def forecast(network, animal, origins):
    return Rollout(network, 0, animal, origins).forecast(origins)


@pytest.mark.parametrize("frames", [60, 300])
def test_ridges_equal_scikit_learn(frames, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.1]))
    activity = Activity.of(TISSUE.recording.frames(slice(frames)))
    problem, inputs = ridge.Problem.of(activity, 2), Wiring.of(TISSUE.circuit, TISSUE.recording).inputs()
    x, y = activity.z[:, activity.origins("training", 2)].T, problem.target[:, : problem.training].T
    heard = [5, *inputs[[5]].indices]
    for fitted, columns in [
        (ridge.PopulationRidge.fit(problem, LEVEL), slice(None)),
        (ridge.WiredRidge.fit(problem, LEVEL, inputs), heard),
    ]:
        oracle = Ridge(0.1 * np.square(x[:, columns]).sum(axis=0).mean(), fit_intercept=False).fit(
            x[:, columns], y[:, 5]
        )
        np.testing.assert_allclose(
            fitted(activity, np.arange(frames))[5], oracle.predict(activity.z[columns].T), atol=1e-3
        )


def test_the_true_wiring_beats_shuffled_wiring_where_it_drives_the_activity():
    baselines, wiring = Baselines(Activity.of(TISSUE.recording), 1), Wiring.of(TISSUE.circuit, TISSUE.recording)
    true, shuffled = (baselines.skill(baselines.along(each.inputs())) for each in (wiring, wiring.shuffled(0)))
    assert true > shuffled + 0.05


def test_blocks_and_chunks_give_the_forecast_of_the_whole(monkeypatch):
    recording = TISSUE.thinned(0.6).recording
    network, animal = random_network(TISSUE.circuit, recording)
    whole = forecast(network, animal, np.arange(20, 36))
    batch = animal.load(Draw(0, 0, "training", np.array([20])))
    torch.testing.assert_close(Objective(network, [animal]).forecast(batch), whole, atol=1e-4, rtol=1e-4)
    monkeypatch.setattr(blocks, "BLOCK_SOURCES", 5)
    divided = replace(animal, blocks=blocks.Blocks(animal.blocks.wiring))
    assert len(divided.blocks) == 5
    torch.testing.assert_close(forecast(network, divided, np.arange(20, 36)), whole, atol=1e-4, rtol=1e-4)


def test_a_source_hears_through_unrecorded_neurons_and_not_from_unwired_ones():
    circuit = Circuit.of(pd.DataFrame({"pre": ["a", "h", "g", "b"], "post": ["h", "g", "b", "c"]}))
    recording = Recording.of_neurons("r", np.arange(100), np.random.default_rng(0).normal(size=(100, 3)), "abc")
    network, animal = random_network(circuit, recording)
    before = forecast(network, animal, np.array([90]))
    animal.activity.z[0, 90] += 1
    assert (forecast(network, animal, np.array([90])) != before).any(2).any(1).tolist() == [True, True, False]


def test_sources_on_compartments_and_synapses_get_their_own_connections():
    synapses = pd.DataFrame(
        {"id": [7, 8, 9], "pre": "a", "post": "b", "post_compartment": pd.array([1, 1, 2], "Int64")}
    )
    sources = source_table(
        ["a", "b", "spine", "branch"], neuron="abbb", compartment=[None, None, None, 1], synapse=[None, None, 9, None]
    )
    wiring = Wiring.of(Circuit.of(synapses), Recording("r", np.arange(1.0), np.zeros((1, 4)), sources))
    rows = np.c_[wiring.pre, wiring.post, wiring.count, wiring.synapse]
    assert rows[~wiring.electrical].tolist() == [[0, 1, 3, -1], [0, 2, 1, 2], [0, 3, 2, -1]]
    assert sorted(rows[wiring.electrical, :2].tolist()) == [[1, 2], [1, 3], [2, 1], [3, 1]]


def test_shut_gates_make_a_filter_linear_and_then_a_pass_through():
    network, animal = random_network(TISSUE.circuit, TISSUE.recording)
    forms = [architectures(network)["form"][0]]
    for gate in (network.basis.unit_gate, network.basis.part_gate):
        gate.data.zero_()
        forms.append(architectures(network)["form"][0])
    assert forms == ["nonlinear", "linear", "pass-through"]
    assert not forecast(network, animal, np.array([50])).any()


@pytest.mark.parametrize("shifted", [False, True])
def test_spheres_hold_the_synapses_within_their_radius(shifted):
    circuit = random_circuit(synapses=300)
    circuit = Circuit.of(circuit.synapses.assign(x=np.random.default_rng(0).uniform(0, 20, 300)), circuit.neurons)
    spheres = Spheres.over(circuit, (4.1, 9.3), shifted)
    inside = np.linalg.norm(circuit.positions[:, None] - spheres.centers[:-1], axis=2) <= spheres.radii[:-1] + 1e-9
    expected = sum(np.eye(len(circuit.neurons))[end].T @ inside for end in circuit.ends)
    np.testing.assert_array_equal(spheres.held.toarray()[:, :-1], expected)


@pytest.mark.parametrize("seed", range(3))
def test_communities_are_found_only_where_weights_have_them(seed):
    rng, group = np.random.default_rng(seed), np.arange(120) % 4
    ends, size = rng.integers(120, size=(2, 2400)), rng.lognormal(0, 0.5, 2400)
    bound = size * np.where(group[ends[0]] == group[ends[1]], 1, 0.05)
    assert adjusted_rand_score(group, communities(coo_array((bound, tuple(ends))))) == 1
    assert not communities(coo_array((size, tuple(ends)))).any()


def test_a_source_between_two_communities_lies_in_both_if_domains_may_overlap():
    pairs = [(a, b) for side in (range(10), range(10, 20)) for a in side for b in [*side, 20] if a != b]
    circuit = Circuit.of(pd.DataFrame(pairs, columns=["pre", "post"]))
    wiring = Wiring.of(circuit, Recording.of_neurons("r", [0], np.zeros((1, 21)), range(21)))
    given = [wiring], [np.zeros((1, 21, 1))], circuit.to_sparse().tocoo(), Spheres.over(circuit)
    apart, overlapping = (learned_domains(*given, overlap).shares[0][0].toarray() for overlap in (False, True))
    assert (apart > 0).sum(axis=1).tolist() == [1] * 21
    assert (overlapping > 0).sum(axis=1).tolist() == [1] * 20 + [2]


def test_hints_decide_for_a_source_whose_evidence_does_not():
    kind = torch.eye(2)[torch.arange(40) % 2]
    nats = 10 * kind[None]
    nats[0, :2] = 0
    assert informed(nats, kind)[0, :2].argmax(1).tolist() == [0, 1]


def test_stability_is_the_overlap_with_other_labellings():
    found = stability(np.array([0, 0, 1, 1]), [np.array([5, 5, 2, 2]), np.array([0, 0, 0, 1])])
    np.testing.assert_allclose(found, [(1 + 2 / 3) / 2] * 2 + [(1 + 1 / 4) / 2, (1 + 1 / 2) / 2])


def test_a_rollout_fed_the_recording_forecasts_as_a_fresh_one_does():
    network, animal = random_network(TISSUE.circuit, TISSUE.thinned(0.6).recording)
    rollout = Rollout(network, 0, animal, at := np.array([60, 100]))
    for step in range(1, 52):
        rollout.advance(torch.tensor(animal.activity.z[:, at + step]), at + step)
        if step in (1, 47, 48, 51):
            expected = forecast(network, animal, at + step)
            torch.testing.assert_close(rollout.forecast(at + step), expected, atol=1e-4, rtol=1e-4)
