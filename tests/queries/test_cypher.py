import os
import re
import signal

import neo4j
import platformdirs
import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import mesograph as mg
from mesograph.cli.shell import shell
from tests.processes import launch, wait_for
from tests.tissues import BIG, random_circuit, store

CIRCUIT = random_circuit(synapses=300)
EVERYWHERE = mg.Sphere((0, 0, 0), 100)


@pytest.fixture
def brain(empty):
    return store(empty, CIRCUIT)


def test_a_read_only_query_has_no_effects(brain):
    own_server = brain.db.address.replace("bolt", "http")
    before = brain.db.state()
    for query, problem in {
        "MATCH (n) DETACH DELETE n": "writes",
        "PROFILE CREATE ()": "writes",
        "CALL () { CREATE () } IN TRANSACTIONS": "writes",
        "DROP INDEX NeuronType": "writes",
        "CREATE USER x SET PASSWORD 'abcdefgh'": "writes",
        "LOAD CSV FROM 'file:///password' AS line RETURN line": "reads a file",
        f"RETURN COUNT {{ LOAD CSV FROM '{own_server}' AS line RETURN line }}": "reads a file",
        "CALL gds.graph.drop('g')": "calls gds.graph.drop",
        "CALL gds.graph.export('g', {dbName: 'x'})": "calls gds.graph.export",
        "CALL gds.graph.project.cypher('g', 'RETURN 1 AS id', 'RETURN 1')": "calls gds.graph.project.cypher",
        "MATCH (a)-->(b) RETURN gds.graph.project('g', a, b)": "calls gds.graph.project",
        "TERMINATE TRANSACTIONS 'neo4j-transaction-0'": "ends other queries",
    }.items():
        with pytest.raises(mg.MesographError, match=f"The query {problem}"):
            brain.cypher(query)
    assert brain.db.state() == before


def test_harmless_queries_pass(brain):
    assert brain.cypher("RETURN 'LOAD CSV, CREATE' AS a, $b AS b", b="'`").to_numpy().tolist() == [
        ["LOAD CSV, CREATE", "'`"]
    ]
    assert "Neuron" in brain.cypher("CALL db.labels()")["label"].tolist()
    assert "SynapseLocation" in brain.cypher("SHOW INDEXES")["name"].tolist()
    assert 40 in brain.cypher("PROFILE MATCH (n:Neuron) RETURN n")["rows"].tolist()
    assert list(brain.cypher("MATCH (n:Nothing) RETURN n.a AS a")) == ["a"]
    assert brain.cypher(f"UNWIND [{BIG}, null] AS id RETURN id")["id"][0] == BIG
    assert brain.cypher("RETURN point({x: 1, y: 2, z: 3}) AS p")["p"][0] == [1, 2, 3]


def test_a_syntax_error_is_a_message(brain, cli):
    assert "Invalid input" in cli(brain, "cypher", "MATCH (n RETURN n", status=1).err


@pytest.fixture(params=["by URI", "by folder"])
def opened(brain, server, request):
    with mg.open((brain if request.param == "by URI" else server).db.address) as dataset:
        yield dataset


@pytest.fixture
def other(brain):
    """Somebody else's connection."""
    with neo4j.GraphDatabase.driver(brain.db.address, auth=("neo4j", os.environ["NEO4J_PASSWORD"])) as driver:
        yield driver


def test_the_cache_follows_edits_by_any_client(opened, other):
    def answers():
        return opened.slsc(EVERYWHERE), opened.connectome(), *opened.sweep([[0, 0, 0], [1, 1, 1]], 100)

    assert {len(circuit.synapses) for circuit in answers()} == {300}
    other.execute_query("MATCH ()-[s:Synapse {id: 0}]->() DELETE s")
    assert {len(circuit.synapses) for circuit in answers()} == {299}
    other.execute_query("MATCH (n)-[s:Synapse {id: 1}]->() SET s.flag = 'odd', n.type = 'edited'")
    assert all(c.synapses["flag"][0] == "odd" and "edited" in c.neurons["type"].tolist() for c in answers())
    other.execute_query("MATCH (n:Neuron) LIMIT 1 CREATE (n)-[:Synapse {location: point({x: 500, y: 0, z: 0})}]->(n)")
    assert opened.slsc(mg.Sphere((500, 0, 0), 0)).synapses["kind"].tolist() == ["chemical"]


def test_remembered_neurons_follow_edits_too(opened, other):
    far = mg.Sphere((500, 0, 0), 1)
    for body in (1, 2, 3):
        (known, *_), _ = opened.connectome().neurons.index, opened.slsc(mg.Sphere((0, 0, 0), body))
        other.execute_query(
            "MATCH (n {bodyId: $known}) SET n.type = toString($body) "
            "CREATE (n)-[:Synapse {id: -$body, location: point({x: 500, y: 0, z: 0})}]->(:Neuron {bodyId: $new})",
            {"known": known, "body": body, "new": 2**62 + body},
        )
        if body == 2:
            assert opened.cut_set([2**62 + body]).inputs["pre"].tolist() == [known]
        neurons = opened.slsc(far).neurons
        assert (len(neurons), neurons["type"][known]) == (body + 1, str(body))


def test_a_property_that_takes_the_place_of_another_is_found(brain):
    brain.cypher("MATCH ()-[s:Synapse]->() SET s = {id: s.id, location: s.location, old: 'same'}", write=True)
    brain.cypher("MATCH ()-[s:Synapse {id: 77}]->() REMOVE s.old SET s.new = 5", write=True)
    synapses = brain.slsc(EVERYWHERE).synapses.set_index("id")
    assert synapses["new"].dropna().to_dict() == {77: 5}
    assert synapses["old"].dropna().tolist() == ["same"] * 299


def test_the_servers_failures_are_our_own_errors(brain):
    with pytest.raises(mg.MesographError, match="Neo4j refused the query: / by zero"):
        brain.db.read("RETURN 1 / 0")
    with pytest.raises(mg.MesographError, match="Invalid Regex"):
        brain.neurons(pattern="(")


@pytest.mark.parametrize(
    "edit",
    [
        "MATCH ()-[s:Synapse]->() WHERE s.id < 150 DELETE s",
        "MATCH (a:Neuron), (b:Neuron) WHERE a.type = b.type CREATE (a)-[:Synapse]->(b)",
        "MATCH ()-[s:Synapse]->() WHERE s.id < 150 SET s.kind = 'electrical'",
    ],
)
def test_connects_to_follows_a_write(brain, edit):
    brain.cypher(edit, write=True)
    found = brain.cypher("MATCH (a)-[c:ConnectsTo]->(b) RETURN a.bodyId, b.bodyId, c.weight").to_numpy().tolist()
    expected = brain.connectome().synapses.query("kind == 'chemical'").groupby(["pre", "post"]).size().reset_index()
    assert sorted(found) == expected.to_numpy().tolist()


def test_the_shell(brain, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(platformdirs, "user_state_path", lambda *_, **__: tmp_path)
    with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
        keys.send_text("MATCH (n:Neuron)\rRETURN count(n) + 1000;\rCREATE ();\rnonsense\x03RETURN 6 * 7\r\rexit\r")
        shell(brain, write=False)
    printed = capsys.readouterr().out
    assert re.search(r"1040\n1 row in \d+ ms\nThe query writes.*\nCancelled.*42\n", printed, re.DOTALL)
    assert "+RETURN 6 * 7" in (tmp_path / "cypher-history").read_text()


def test_ctrl_c_ends_the_query_on_the_server(empty):
    def running():
        return empty.db.read(
            "SHOW TRANSACTIONS WHERE currentQuery STARTS WITH 'UNWIND' AND elapsedTime.milliseconds > 500"
        )

    endless = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN sum(a % b)"
    process = launch(empty, "cypher", endless, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_for(running)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1].endswith("Interrupted.\n")
    wait_for(lambda: not running(), seconds=30)
