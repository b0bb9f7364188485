import numpy as np
import pandas as pd
import pytest

import mesograph as mg
from mesograph.etl.recordings import store_recording
from mesograph.queries import circuits, columns, gds
from tests.tissues import assert_same_rows, random_circuit, random_recording, store

TRUTH = random_circuit()
ROWS, XYZ = TRUTH.synapses, TRUTH.positions
RECORDING = random_recording(TRUTH, frames=2500)


@pytest.fixture(scope="module")
def loaded(empty_for_module):
    store_recording(store(empty_for_module, TRUTH).db, RECORDING)
    return empty_for_module


@pytest.fixture(params=["from the server", "from the cache"])
def brain(loaded, request):
    with mg.open(loaded.db.address) as dataset:
        if request.param == "from the cache":
            dataset.connectome()
        yield dataset


def in_sphere(center, radius):
    return ROWS[np.linalg.norm(XYZ - center, axis=1) <= radius]


def test_spheres_and_boxes_equal_brute_force(brain):
    rng = np.random.default_rng(1)
    for _ in range(15):
        center, radius = rng.integers(-14, 34, 3) / 2, rng.choice([0, 1.5, 2.5, 3, 5, 6.5, rng.random() * 9, 1e9])
        circuit, expected = brain.slsc(mg.Sphere(center, radius)), in_sphere(center, radius)
        assert_same_rows(circuit.synapses, expected)
        assert circuit.neurons.index.tolist() == sorted({*expected["pre"], *expected["post"]})
        high = center + rng.integers(0, 20, 3) / 2
        assert_same_rows(brain.slsc(mg.Box(center, high)).synapses, ROWS[((center <= XYZ) & (high >= XYZ)).all(axis=1)])


def test_a_mesh_is_a_region(brain):
    corners = np.array([[0, 0, 0], [12, 0, 0], [0, 12, 0], [0, 0, 12]], float)
    mesh = mg.Mesh(corners, np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]))
    assert_same_rows(brain.slsc(mesh).synapses, ROWS[(XYZ >= 0).all(axis=1) & (XYZ.sum(axis=1) <= 12)])


def test_an_empty_answer_keeps_its_columns(brain):
    circuit = brain.slsc(mg.Sphere((900, 900, 900), 1))
    assert circuit.synapses.empty
    assert circuit.neurons.empty
    assert list(circuit.synapses) == list(ROWS)


def test_filters(brain):
    found = brain.slsc(mg.Sphere((5, 5, 5), 8), min_confidence=0.5, kind="chemical", roi="MB").synapses
    assert_same_rows(found, in_sphere((5, 5, 5), 8).query("confidence >= 0.5 and kind == 'chemical' and roi == 'MB'"))


@pytest.mark.parametrize("most", [10**7, 500])
def test_a_sweep_equals_brute_force(brain, monkeypatch, most):
    monkeypatch.setattr(circuits, "BLOCK_SYNAPSES", most)
    centers = np.r_[mg.grid((-2, -2, -2), (7, 7, 4), 3), [[100, 0, 0]]]
    for center, circuit in zip(centers, brain.sweep(centers, 3), strict=True):
        assert_same_rows(circuit.synapses, in_sphere(center, 3))
        assert circuit.neurons.index.tolist() == sorted({*circuit.synapses["pre"], *circuit.synapses["post"]})


def test_columns_stay_aligned_and_exact_across_chunks(loaded, monkeypatch):
    monkeypatch.setattr(columns, "CHUNK_ROWS", 2)
    with mg.open(loaded.db.address) as brain:
        assert_same_rows(brain.slsc(mg.Sphere((5, 5, 5), 5)).synapses, in_sphere((5, 5, 5), 5))


def test_changing_an_answer_does_not_change_the_next(brain):
    sphere = mg.Sphere((5, 5, 5), 4)
    for table in (brain.slsc(sphere).synapses, brain.connectome().synapses):
        table.loc[:, "x"] = -1
    assert_same_rows(brain.slsc(sphere).synapses, in_sphere((5, 5, 5), 4))


@pytest.mark.parametrize("size", [1, 7, 40])
def test_cut_sets_equal_brute_force(loaded, size):
    domain = np.random.default_rng(size).choice(TRUTH.neurons.index, size, replace=False)
    expected = ROWS[ROWS["pre"].isin(domain) != ROWS["post"].isin(domain)].copy()
    gap = expected["kind"] == "electrical"
    expected["direction"] = np.where(gap, "both", np.where(expected["pre"].isin(domain), "out", "in"))
    words = TRUTH.neurons["transmitter"].map({"gaba": "inhibitory", "ach": "excitatory", "?": "unknown"})
    expected["sign"] = np.where(gap, "unknown", words[expected["pre"]])
    assert_same_rows(loaded.cut_set(domain).synapses, expected)


def test_an_unknown_neuron_is_named(loaded):
    with pytest.raises(mg.MesographError, match="no neuron 12, AVAL"):
        loaded.cut_set([TRUTH.neurons.index[0], 12, "AVAL"])


def test_a_window_brings_the_traces_of_the_circuit(loaded):
    circuit = loaded.slsc(mg.Sphere((5, 5, 5), 2.5), window=(250, 520))
    wanted = RECORDING.sources["neuron"].isin(circuit.neurons.index).to_numpy()
    assert 0 < wanted.sum() < len(wanted) - 1
    assert circuit.activity.sources.index.equals(RECORDING.sources.index[wanted])
    np.testing.assert_array_equal(circuit.activity.dff, RECORDING.dff[1000:2081, wanted])
    np.testing.assert_array_equal(circuit.activity.behaviour, RECORDING.behaviour[1000:2081])


def test_a_recording_comes_back_whole(loaded):
    found = loaded.recording("run")
    np.testing.assert_array_equal(found.dff, RECORDING.dff)
    np.testing.assert_array_equal(found.time, RECORDING.time)
    assert found.sources["neuron"].tolist() == [*RECORDING.sources["neuron"][:-1], None]
    assert found.method == {"signal": "dff"}
    assert found.stimulus.empty


def test_leiden_finds_planted_communities_and_drops_its_projection(loaded):
    rng = np.random.default_rng(0)
    pre = rng.integers(60, size=900)
    post = np.where(rng.random(900) < 0.9, pre // 20 * 20 + rng.integers(20, size=900), rng.integers(60, size=900))
    circuit = mg.Circuit.of(pd.DataFrame({"pre": pre, "post": post}), pd.DataFrame(index=range(61)))
    found = gds.communities(loaded.db, circuit)
    assert sorted(map(list, found.groupby(found).groups.values())) == [
        list(range(i, min(i + 20, 61))) for i in (0, 20, 40, 60)
    ]
    assert loaded.cypher("CALL gds.graph.list()").empty


def test_the_commands(loaded, cli, tmp_path):
    cli(loaded, "slsc", "--center", "-1,2,3", "--radius", 4, "--out", tmp_path / "s.parquet")
    assert_same_rows(pd.read_parquet(tmp_path / "s.parquet", dtype_backend="pyarrow"), in_sphere((-1, 2, 3), 4))
    first = TRUTH.neurons.index[0]
    answer = cli(loaded, "cutset", "--neurons", first, "--json").json
    assert all(str(first) in (row["pre"], row["post"]) for row in answer["rows"])
    assert answer["count"] == ((ROWS["pre"] == first) != (ROWS["post"] == first)).sum()
    counts = cli(loaded, "info", "--json").json
    assert [counts[name] for name in ("neurons", "synapses", "compartments", "recordings")] == [40, 2000, 0, 1]
    assert "The tissue spans x -5 to 14.5" in cli(loaded, "slsc", "--center", "900,0,0", "--radius", 1).err
    cli(loaded, "slsc", "--box", "0,0,0,9,9,9", "--window", "0,1", "--traces", tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv")["time"].tolist() == [0, 0.25, 0.5, 0.75, 1]
