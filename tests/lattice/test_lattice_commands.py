import numpy as np
import pandas as pd
import pytest
from PIL import Image

from mesograph.gnn.lattice import tracking
from tests.tissues import random_circuit, store


def test_load_train_and_measure(empty, cli, filters_file, tmp_path):
    assert cli(empty, "lattice", "load", filters_file, "--size", "7,8", "--json").json["kept"]["columns"] == 56
    assert "loaded already" in cli(empty, "lattice", "load", filters_file, "--size", "7,8").out
    empty.cypher("MATCH (:Neuron {type: 'R'})-[s:Synapse]->(:Neuron {type: 'Mi1'}) SET s.count = 10.0", write=True)
    scores = cli(empty, "lattice", "train", "first", "--epochs", 1, "--delays", "Mi4=3", "--json").json
    assert "--replace" in cli(empty, "lattice", "train", "first", "--epochs", 2, status=1).err

    model, tracker = empty.lattice_model("first"), empty.tracker("first")
    initial = model.weights.set_index(["pre", "post"]).sort_index()["initial"]
    assert initial["R", "Mi4"].item() == 2 * initial["R", "Mi1"].item()
    assert model.scores["velocity_error"] == scores["velocity_error"]
    assert tracker.network.delays == {"Mi4": 3}
    np.testing.assert_array_equal(tracker.network.weight.detach(), model.weights["trained"])
    assert empty.cypher("MATCH (:Tracker)-[:HasPart]->(s:Selectivity) RETURN count(s) AS n")["n"].item() == 16

    files = {"--out": tmp_path / "t.csv", "--plot": tmp_path / "t.png", "--weights": tmp_path / "w.png"}
    cli(empty, "lattice", "tuning", "first", "--types", "T4a,R", *(part for pair in files.items() for part in pair))
    assert pd.read_csv(files["--out"])["type"].tolist() == ["R", "T4a"] * 2
    assert all(np.asarray(Image.open(files[option])).std() > 10 for option in ("--plot", "--weights"))
    assert "no type T9" in cli(empty, "lattice", "tuning", "first", "--types", "T9", status=1).err

    found = cli(empty, "lattice", "compare", "--seeds", 1, "--epochs", 0, "--plot", tmp_path / "c.svg", "--json").json
    means = pd.DataFrame(found["summary"]).set_index(["measure", "start", "stage"])["mean"]
    assert means["t4_as_the_fly", "connectome", "untrained"] == 4


def test_other_anatomy_is_no_lattice(empty, cli):
    assert "lattice load" in cli(store(empty, random_circuit(synapses=50)), "lattice", "train", "x", status=1).err


def test_an_interrupted_comparison_resumes(empty, filters_file, monkeypatch):
    empty.load_lattice(filters_file, 5, 6)
    monkeypatch.setattr(tracking, "BATCHES_AN_EPOCH", 2)
    whole, batches, starts = empty.compare_lattices(1, epochs=1), tracking.Tracking.batches, []

    def interrupt_the_second(task, rng):
        starts.append(task)
        if len(starts) == 2:
            raise KeyboardInterrupt
        return batches(task, rng)

    monkeypatch.setattr(tracking.Tracking, "batches", interrupt_the_second)
    with pytest.raises(KeyboardInterrupt):
        empty.compare_lattices(1, epochs=1)
    pd.testing.assert_frame_equal(empty.compare_lattices(1, epochs=1), whole)
    assert len(starts) == 3
