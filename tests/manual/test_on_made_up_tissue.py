"""The pages whose examples use the reader's own files."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks.grown_tissue import XYZ, write_tissue
from tests.pages import DEMO_PAGES, WORM_PAGES, Reader, blocks
from tests.processes import ROOT

ANATOMY = "mesograph load synapses.csv --neurons neurons.csv --skeletons swc --unit nm\n"
ACTIVITY = ANATOMY + "mesograph load-activity traces.csv --name run1 --signal raw\n"
BEFORE = {
    "README.md": "",
    "docs/your-data.md": "",
    "docs/server.md": "",
    "docs/lattice.md": "",
    "docs/alignment.md": ANATOMY,
    "docs/simulation.md": ANATOMY,
    "docs/inference.md": ACTIVITY,
    "docs/pictures.md": ACTIVITY + "mesograph train first",
}
"""What a reader has done before coming to each page."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, filters_file):
    folder, rng = tmp_path_factory.mktemp("tissue"), np.random.default_rng(0)
    write_tissue(folder, neurons=50, synapses=3000, sources=45, frames=300)
    pd.read_csv(folder / "synapses.csv")[:20].to_csv(folder / "more-synapses.csv", index=False)
    np.save(folder / "dff.npy", rng.normal(size=(100, 5)))
    shutil.copy(folder / "swc/10.swc", folder / "cell.swc")
    pd.DataFrame(np.loadtxt(folder / "cell.swc")[:60, 2:5] / 1000, columns=XYZ).to_csv(folder / "voxels.csv")
    pixels = pd.DataFrame(rng.normal(size=(400, 4))).add_prefix("pixel").assign(time=np.arange(400) / 10)
    pixels.to_csv(folder / "pixels.csv", index=False)
    pixels[["time"]].assign(cell=rng.poisson(np.exp(pixels["pixel0"]))).to_csv(folder / "counts.csv", index=False)
    shutil.copy(filters_file, folder / "fib25-fib19_v2.2.json")
    return folder


@pytest.mark.parametrize("page", BEFORE)
def test_the_examples_run(page, empty, folder, monkeypatch):
    monkeypatch.chdir(folder)
    reader = Reader(empty, monkeypatch)
    reader.overrule("load_lattice", height=5, width=6)
    reader.overrule("simulate", seconds=3)
    reader.shell(BEFORE[page])
    reader.follow(page)


def test_every_page_with_examples_is_followed():
    pages = {str(path.relative_to(ROOT)) for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}
    followed = {*BEFORE, *(f"docs/{page}.md" for page in ["tutorial", *WORM_PAGES, *DEMO_PAGES])}
    assert {page for page in pages if blocks(page)} == followed


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name} links to {target}"
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if heading else [""]
            assert heading in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles], page.name
