"""The demo as a user runs it, and then the manual's examples on what it leaves."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import mesograph as mg
from mesograph import ogm
from tests.pages import DEMO_PAGES, Reader, blocks
from tests.processes import ROOT
from tests.tissues import assert_same_rows


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    command, environment = [sys.executable, "-m", "mesograph", "demo", "--json"], os.environ | {"PYTHONPATH": str(ROOT)}
    with (folder / "printed.json").open("w") as printed:
        subprocess.run(command, cwd=folder, env=environment, stdout=printed, check=True)
    return folder


@pytest.fixture(scope="module")
def brain(folder):
    with mg.open(folder / "mesograph-demo/db") as dataset:
        yield dataset
        dataset.stop()


def test_the_demo_leaves_a_picture_and_scores_that_beat_the_baselines(folder, brain):
    assert not (folder / "mesograph-db").exists()
    files = json.loads((folder / "printed.json").read_text())["files"]
    assert "mesograph-demo/domains.html" in files
    assert all((folder / name).stat().st_size for name in files)
    skill = pd.read_csv(folder / "mesograph-demo/scores.csv").set_index("method")["skill"]
    assert skill["model"] > 0.1 + skill[skill.index.str.contains("autoregression|ridge|modules off")].max()


def test_cypher_unpacks_a_trace_exactly(brain):
    found = brain.cypher(blocks("docs/graph.md", "cypher")[-1][1])
    np.testing.assert_array_equal(found["dff"], brain.recording(neurons=[10]).dff[:, 0])


def test_the_examples_on_circuits_and_the_cookbook(brain, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edits.cypher").write_text("MATCH (n:Neuron {bodyId: 10}) SET n.note = 'seen'")
    reader = Reader(brain, monkeypatch)
    for page in DEMO_PAGES:
        reader.follow(f"docs/{page}.md")
    assert len(reader.names["circuit"].synapses) > 100 < len(reader.names["other"].synapses)
    assert max(reader.names["sizes"]) > 100


def test_the_cut_set_of_a_region_follows_compartments(brain):
    sphere, synapses, compartments = mg.Sphere((0, 0, 30), 10), brain.connectome().synapses, brain.compartments()
    inside = compartments.index[np.linalg.norm(compartments[["x", "y", "z"]].to_numpy() - sphere.center, axis=1) <= 10]
    found = brain.cut_set(region=sphere)
    crossing = synapses["pre_compartment"].isin(inside) != synapses["post_compartment"].isin(inside)
    assert_same_rows(found.synapses, synapses[crossing])
    children = compartments.query("parent >= 0")
    cable = children[children.index.isin(inside) != children["parent"].isin(inside)]
    expected = sorted(map(sorted, zip(cable.index, cable["parent"], strict=True)))
    assert sorted(map(sorted, found.neurites[["inside", "outside"]].to_numpy().tolist())) == expected != []


def test_the_cut_set_of_a_module(brain, cli):
    members = brain.domains("demo").query("domain == 0")["source"]
    found = cli(brain, "cutset", "--model", "demo", "--domain", 0, "--json").json
    assert [row["id"] for row in found["rows"]] == brain.cut_set(members).synapses["id"].tolist()


def test_the_compartment_graph_joins_the_compartments_of_each_synapse(brain):
    circuit = brain.slsc(mg.Sphere((0, 0, 30), 10))
    graph = brain.compartment_graph(circuit)
    for end, rows in zip(("pre", "post"), graph.ends, strict=True):
        assert graph.neurons.index[rows].tolist() == circuit.synapses[f"{end}_compartment"].tolist()
        assert graph.neurons["neuron"].iloc[rows].tolist() == circuit.synapses[end].tolist()
    assert brain.to_dgl(graph).in_degrees().tolist() == graph.to_sparse().sum(axis=0).tolist()


def test_object_models(brain):
    repository = ogm.repository(brain)
    neuron = repository.get(ogm.Neuron, 10)
    weights = {partner.bodyId: neuron.targets.get(partner, "weight") for partner in neuron.targets}
    assert weights == brain.partners(10, "out").set_index("partner")["weight"].to_dict()
    assert {part.id for part in neuron.compartments} == set(brain.compartments().query("neuron == 10").index)
    module = repository.match(ogm.Module).where(result="Model/demo", domain=0).first()
    assert {source.name for source in module.members} == set(brain.domains("demo").query("domain == 0")["source"])
    assert [one.bodyId for source in neuron.sources for one in source.neuron] == [10]
