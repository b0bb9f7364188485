"""The tutorial on the published worm, and then the pages that go on from it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.pages import WORM_PAGES, Reader
from tests.processes import ROOT

TUTORIAL, ANIMAL = "docs/tutorial.md", "2022-07-26-31"


@pytest.fixture(scope="module")
def reader(empty_for_module, data, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("worm"))
        reader = Reader(empty_for_module, patch, {"centers": [(40, 24, 10), (38, 24, 12)]})
        reader.overrule("example", source=data / "worm/published")
        reader.overrule("wiring_test", recording=ANIMAL, shuffles=20, model="linear")
        reader.overrule("train", recording=ANIMAL, replace=True)
        reader.overrule("loader", recording=ANIMAL)
        yield reader.follow(TUTORIAL)


def test_the_tutorial_says_what_happens(reader, data):
    page, found, printed = (ROOT / TUTORIAL).read_text("utf-8"), reader.names, reader.printed
    counts = reader.dataset.info()
    assert f"{counts['neurons']} cells and {counts['synapses']:,} synapses" in page
    synapses = pd.read_csv(data / "worm/synapses.csv")
    near = np.linalg.norm(synapses[["x", "y", "z"]].to_numpy() / 1000 - (40, 24, 10), axis=1) <= 5
    assert len(pd.read_csv("circuit.csv")) == len(found["circuit"].synapses) == near.sum() > 100
    senders = synapses.query("post == 'AVAL' and kind == 'chemical'")["pre"].value_counts()
    assert printed["cypher"].split()[2:4] == [senders.index[0], str(senders.iloc[0])]
    assert (pd.read_csv("ava.csv")["direction"] != "out").sum() == len(found["inputs"])

    skill = found["skill"]
    assert 0 < skill["model"] < 0.3
    for row in re.findall(r"`([a-z ]+)`", page.partition("| compare |")[2].partition("\n\n")[0]):
        assert skill.index.str.contains(row).any() and row in printed["train"]
    assert np.ptp(skill.filter(like="wiring")) < 0.02
    np.testing.assert_allclose(pd.read_csv("forecast.csv"), found["forecast"], rtol=1e-4, atol=1e-6)
    assert 0.3 < (pd.read_csv("domains.csv")["domain"] == -1).mean() < 0.5
    report = Path("first.html").read_text("utf-8")
    assert report.count("Witvliet") == report.count("Nwabudike") == 1 and f"Skill {skill['model']:.3f}" in report


@pytest.mark.parametrize("page", WORM_PAGES)
def test_the_examples_run(reader, page):
    reader.follow(f"docs/{page}.md")
