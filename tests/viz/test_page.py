import html
import re
from io import BytesIO

import numpy as np
import psutil
import pytest
from PIL import Image

from mesograph.viz import palette
from mesograph.viz.figures import figure
from mesograph.viz.scene import Scene
from tests.viz.browser import needs_chromium, visit

MARKUP = '</script><img src=x onerror="document.title=1"> <!-- $viewer & µ'

# Clicks where the second point should be, scrubs to the last frame, and reports what the page then shows.
USER = """<script type="module">
while (!document.body.dataset.drawn) await new Promise((resolve) => setTimeout(resolve, 50));
const get = (id) => document.getElementById(id);
const box = get("view").getBoundingClientRect();
const perMicron = get("ruler").offsetWidth / parseFloat(get("ruler").textContent);
const at = { clientX: box.left + box.width / 2 + 15 * perMicron, clientY: box.top + box.height / 2 + 6 * perMicron };
for (const type of ["pointerdown", "pointerup"]) get("view").dispatchEvent(new PointerEvent(type, at));
get("slider").value = 1;
get("slider").dispatchEvent(new Event("input"));
const copy = Object.assign(document.createElement("canvas"), { width: box.width, height: box.height }).getContext("2d");
global.renderWindow.getViews()[0].traverseAllPasses();
copy.drawImage(document.querySelector("canvas"), 0, 0, box.width, box.height);
const seen = Object.fromEntries(["title", "legend", "note", "frame"].map((id) => [id, get(id).textContent]));
seen.pixel = [...copy.getImageData(at.clientX - box.left, at.clientY - box.top, 1, 1).data];
seen.images = document.images.length;
seen.fetched = performance.getEntriesByType("resource").length;
document.body.textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture
def scene():
    scene = Scene(MARKUP, notes=["first", MARKUP, "third"], frames=["start", "end"])
    paint = scene.by_value([(1, 0, 0), (0, 1, 0)], MARKUP)
    scene.points([(100, 0, 7), (130, 0, 7), (100, 12, 7)], paint, size=30, part=np.arange(3))
    return scene.look((0, 0, 1), (0, 1, 0))


def test_a_page_links_nothing_remote_and_leaves_nothing_listening(scene):
    before = psutil.Process().net_connections()
    page = scene.html()
    assert not [link for link in psutil.Process().net_connections() if link not in before]
    assert not re.search(r"""(src|href)\W{1,4}https?:|favicon""", page)
    assert "default-src 'none'" in page and "<img" not in page


def test_jupyter_gets_the_page_in_a_sandbox(scene):
    attributes, source = re.fullmatch(r'<iframe ([^>]*) srcdoc="([^"]*)"></iframe>', scene._repr_html_()).groups()
    assert 'sandbox="allow-scripts"' in attributes and html.unescape(source).startswith("<!doctype html>")


@needs_chromium
def test_a_browser_draws_picks_and_scrubs_and_shows_text_as_text(scene, tmp_path):
    seen = visit(scene.html() + USER, tmp_path)
    assert seen["title"] == seen["note"] == MARKUP and seen["legend"].startswith(MARKUP)
    assert seen["frame"] == "end" and seen["images"] == seen["fetched"] == 0
    np.testing.assert_allclose(seen["pixel"], palette.ramp(palette.SEQUENTIAL, 2)[1], atol=3)


def test_jupyter_gets_a_figure_as_a_picture():
    canvas, _ = figure(size=(2, 1))
    assert Image.open(BytesIO(canvas._repr_png_())).size == (300, 150)
