"""One local dataset through failed replaces, a replace, a dump and a restore. The tests run in order."""

import resource
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mesograph as mg
from mesograph.etl import anatomy
from mesograph.etl.recordings import store_recording
from mesograph.etl.results import publish
from mesograph.queries import results
from mesograph.schema.graph import Links, source_ids
from mesograph.schema.result import Result
from tests.processes import launch, servers, wait_for
from tests.tissues import assert_same_rows, random_circuit, random_recording, store

AWKWARD = ['say "hi"', "it's", "a`b", "two\nlines", "a,b\tc;d", "<script>", "back\\", "=1+1", "µ\\u0060", " pad "]
OLD = random_circuit(names=True)
RECORDING = random_recording(OLD)
RECORDING.sources.loc["cell0", ["neuron", "synapse"]] = [OLD.synapses["post"][5], 5]
NEW = mg.Circuit.of(
    OLD.synapses.query("pre != 'cell2' and post != 'cell2'").assign(
        id=lambda table: table["id"] + 10_000,
        x=lambda table: table["x"] + 1e-9 / 3,
        note=lambda table: np.resize(AWKWARD, len(table)),
        sure=lambda table: table["id"] % 2 == 0,
    ),
    pd.DataFrame({"type": AWKWARD}, index=AWKWARD),
)
EVERYWHERE = mg.Sphere((0, 0, 0), 1000)


@pytest.fixture(scope="module")
def brain(tmp_path_factory):
    with mg.open(tmp_path_factory.mktemp("a µ folder")) as dataset:
        store_recording(store(dataset, OLD).db, RECORDING)
        model = Result("Model", "m", inputs=results.input_hashes(dataset.db))
        uses = Links("Uses", ("Model", ["m"]), ("Source", source_ids("run", [3])))
        publish(dataset.db, model, [uses], {"weights": bytes(range(256))})
        dataset.cypher("MATCH (n:Neuron {bodyId: 'cell4'}) CREATE (:Note {text: 'mine'})-[:About]->(n)", write=True)
        yield dataset
        dataset.stop()


@pytest.fixture(scope="module")
def big_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "big.parquet"
    random_circuit(synapses=100_000).synapses.to_parquet(path)
    return path


def assert_holds(brain, circuit):
    assert_same_rows(brain.slsc(EVERYWHERE).synapses, circuit.synapses)
    np.testing.assert_array_equal(brain.recording().dff, RECORDING.dff)
    assert results.blob(brain.db, Result("Model", "m"), "weights") == bytes(range(256))
    kept = "MATCH (:Model)-[:Uses]->(s), (:Note)-[:About]->(n) RETURN s.column, n.bodyId"
    assert brain.cypher(kept).to_numpy().tolist() == [[3, "cell4"]]


def stores(brain):
    return list(brain.db.folder.path.glob("store-*"))


def test_a_replace_must_be_asked_for(brain):
    with pytest.raises(mg.MesographError, match="--replace to replace it"):
        store(brain, NEW)
    assert_holds(brain, OLD)


@pytest.mark.parametrize("sign", ["password", "data/databases/neo4j/neostore.nodestore.db", "port"])
def test_a_killed_loader_leaves_the_old_dataset(brain, big_file, sign):
    old = brain.db.folder.current.home
    loader = launch(brain, "load", big_file, "--unit", "um", "--replace")
    wait_for(lambda: any((home / sign).exists() for home in stores(brain) if home != old))
    if sign == "port":
        wait_for(lambda: len(servers(brain)) == 2)
    loader.kill()
    loader.communicate()
    with mg.open(brain.db.address) as next_command:
        assert_holds(next_command, OLD)
    assert stores(brain) == [old]
    assert len(servers(brain)) == 1


def test_running_out_of_room_leaves_the_old_dataset(brain, big_file):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    loader = launch(brain, "load", big_file, "--unit", "um", "--replace", preexec_fn=limit_files)
    message = loader.communicate()[1]
    assert loader.returncode == 1
    assert "too large" in message
    assert "Traceback" not in message
    assert_holds(brain, OLD)
    assert len(stores(brain)) == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_a_server_that_ran_out_of_room_recovers_by_itself(brain):
    (server,) = servers(brain)
    log = brain.db.folder.current.home / "data/transactions/neo4j/neostore.transaction.db.0"
    room = log.stat().st_size + 1000  # so that the next transaction is torn in the middle
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (room, room))
    with pytest.raises(mg.MesographError, match="Neo4j"):
        store_recording(brain.db, replace(RECORDING, name="later"))
    assert_holds(brain, OLD)
    assert servers(brain) != [server]


def test_a_replace_keeps_all_but_the_anatomy(brain, monkeypatch):
    monkeypatch.setattr(anatomy, "IMPORTER_ROWS", 0)
    with mg.open(brain.db.address) as bystander:
        assert_holds(bystander, OLD)
        store(brain, NEW, replace=True)
        assert_holds(bystander, NEW)
    assert brain.neurons(type=AWKWARD).index.tolist() == sorted(AWKWARD)
    sources = brain.recording().sources
    assert (sources["neuron"]["cell2"], sources["neuron"]["cell4"]) == (None, "cell4")
    assert sources["synapse"]["cell0"] == 10_005
    assert brain.info()["results"][0]["stale"] == ["anatomy"]
    weights = brain.cypher("MATCH (a)-[c:ConnectsTo]->(b) RETURN a.bodyId AS pre, b.bodyId AS post, c.weight AS w")
    expected = NEW.synapses.query("kind == 'chemical'").groupby(["pre", "post"]).size()
    assert weights.set_index(["pre", "post"])["w"].to_dict() == expected.to_dict()


def test_a_dump_restores_everything(brain, cli, tmp_path):
    dump = tmp_path / "a dump"
    cli(brain, "db", "dump", dump)
    assert "add --replace" in cli(brain, "db", "dump", dump, status=1).err
    brain.cypher("MATCH ()-[s:Synapse]->() WHERE s.id % 2 = 0 DELETE s", write=True)
    store_recording(brain.db, replace(RECORDING, name="later"))
    assert len(brain.slsc(EVERYWHERE).synapses) < len(NEW.synapses)
    assert "Add --replace" in cli(brain, "db", "restore", dump, status=1).err
    (tmp_path / "cut").write_bytes(dump.read_bytes()[:5000])
    assert "not a whole dump" in cli(brain, "db", "restore", tmp_path / "cut", "--replace", status=1).err
    assert len(brain.recordings()) == 2
    cli(brain, "db", "restore", dump, "--replace")
    assert_holds(brain, NEW)
