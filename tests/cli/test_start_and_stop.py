import os
import subprocess
import sys
import time

import pytest

from benchmarks.terminal import watch
from mesograph.cli import overview, parser
from mesograph.schema import progress
from tests.processes import ROOT

HEAVY = ["torch", "dgl", "vtkmodules", "pyvista", "numba", "sklearn", "scipy", "matplotlib", "polars"]


def python(code, folder=ROOT):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=folder, env=environment, text=True)


def test_nothing_heavy_is_imported_until_it_is_needed():
    listing = "print(*sys.modules)"
    code = f"import sys, mesograph.cli; mesograph.cli.parser(); {listing}; mesograph.open(); {listing}"
    for_help, for_opening = (set(line.split()) for line in python(code).splitlines())
    assert not for_help & {"numpy", "pandas", "neo4j", *HEAVY}
    assert "pandas" in for_opening and not for_opening & set(HEAVY)


def test_help_lists_the_main_commands_first():
    listed = [line.split()[0] for line in parser().epilog.splitlines() if line[:2] == "  " and line[2] != " "]
    assert listed[0] == "demo" and listed.index("train") < listed.index("ablate")
    assert len(listed) == len(set(listed)) >= len(" ".join(overview.GROUPS.values()).split())


def test_a_long_query_shows_a_clock_and_stops_on_ctrl_c(server):
    endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b)"
    run = watch(["--db", server.db.address, "cypher", endless], interrupt=4)
    assert run.status == 130 and "[00:0" in run.messages
    assert run.messages.endswith("mesograph: Interrupted.\r\n")


@pytest.fixture
def impatient(monkeypatch):
    for name in ("QUIET_SECONDS", "TICK_SECONDS", "LOG_SECONDS"):
        monkeypatch.setattr(progress, name, 0.02)
    time.sleep(0.25)  # for an earlier test's clock to stop


def test_progress_names_the_work_in_hand_and_leaves_nothing(impatient, capsys):
    with progress.stage("Working", vague=True):
        time.sleep(0.2)
        for _ in progress.track([1, 2], "Runs"):
            with progress.stage("Compiling"):
                time.sleep(0.2)
    *lines, last, _ = capsys.readouterr().err.split("\r")
    named = {line.partition(" [")[0] for line in lines}
    assert {"Working", "Runs 0/2, Compiling", "Runs 1/2, Compiling"} <= named and not last.strip()


def test_progress_is_silent_while_hushed_or_after_a_loop_is_left(impatient, capsys):
    abandoned = progress.track(range(5), "Sweeping")
    next(abandoned)
    with progress.stage("Drawing"), progress.quiet():
        time.sleep(0.1)
    time.sleep(0.1)
    assert not capsys.readouterr().err


def test_a_cached_kernel_follows_an_edit_to_one_that_it_calls(tmp_path):
    head = "from mesograph.schema.kernels import kernel\n"
    (tmp_path / "outer.py").write_text(f"{head}from inner import inner\n@kernel()\ndef outer(): return inner()")
    answers = []
    for value in (1, 1, 2):
        (tmp_path / "inner.py").write_text(f"{head}@kernel()\ndef inner(): return {value}")
        answers.append(python("from outer import outer; print(outer(), len(outer.stats.cache_hits))", tmp_path).split())
    assert answers == [["1", "0"], ["1", "1"], ["2", "0"]]
