import fcntl
import json
import stat
import time

import neo4j
import psutil
import pytest
from neo4j.exceptions import AuthError

from mesograph import MesographError
from tests.processes import launch, servers, wait_for


def test_a_read_creates_nothing(local, cli, tmp_path):
    for command in (
        ["info"],
        ["cypher", "CREATE ()", "--write"],
        ["db", "stop"],
        ["db", "status"],
        ["remove", "model", "m"],
    ):
        assert "There is no database" in cli(local, *command, status=1).err
    assert not list(tmp_path.iterdir())


def test_one_private_server_that_survives_a_kill_and_stops_when_idle(local, monkeypatch):
    racers = [launch(local, "db", "start", "--json") for _ in range(2)]
    first, second = (json.loads(racer.communicate()[0]) for racer in racers)
    assert first == second
    (server,) = servers(local)
    listening = [link.laddr.ip for link in server.net_connections() if link.status == psutil.CONN_LISTEN]
    assert listening in (["127.0.0.1"], ["::ffff:127.0.0.1"])
    home = local.db.folder.current.home
    assert [stat.S_IMODE(path.stat().st_mode) for path in (home, home / "password")] == [0o700, 0o600]
    assert first["password"] not in " ".join(server.cmdline())
    with neo4j.GraphDatabase.driver(first["uri"], auth=("neo4j", "neo4j")) as driver, pytest.raises(AuthError):
        driver.verify_connectivity()
    reporting = "SHOW SETTINGS YIELD name, value WHERE name =~ '.*(usage_report|telemetry).*' RETURN DISTINCT value"
    assert local.db.read(reporting) == [{"value": "false"}]

    local.cypher("CREATE (:Note {text: 'kept'})", write=True)
    monkeypatch.setenv("MESOGRAPH_IDLE_MINUTES", "0.08")
    server.kill()
    wait_for(lambda: not servers(local))
    assert local.cypher("MATCH (n:Note) RETURN n.text AS text")["text"].tolist() == ["kept"]
    assert local.status() == first

    with neo4j.GraphDatabase.driver(first["uri"], auth=(first["user"], first["password"])) as stranger:
        for _ in range(14):  # longer than the idle limit: another client's use counts
            stranger.execute_query("RETURN 1")
            time.sleep(0.5)
        wait_for(lambda: not local.db.folder.current.busy)  # its open connection alone does not
    assert not local.status()["running"]


def test_a_file_is_not_a_database(local, tmp_path):
    (tmp_path / "db").write_text("mine")
    with pytest.raises(MesographError, match="is a file"):
        local.start()
    assert (tmp_path / "db").read_text() == "mine"


def test_a_folder_in_use_on_another_machine_is_named(local):
    with local.db.folder.replacement() as store:
        pass
    with (store.home / "busy.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        print("node17", end="", file=lock, flush=True)
        for action in (local.info, local.stop):
            with pytest.raises(MesographError, match="in use on the machine node17"):
                action()
