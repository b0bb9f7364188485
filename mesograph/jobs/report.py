"""`report`: a model on one HTML page."""

from __future__ import annotations

import platform
import webbrowser
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from mesograph.jobs.render import plot
from mesograph.queries import models, recordings, results
from mesograph.queries.columns import statement
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import stage, track
from mesograph.schema.result import Result
from mesograph.schema.version import VERSION
from mesograph.server.database import Database
from mesograph.viz import STABLE

if TYPE_CHECKING:
    from mesograph.schema.model import Model
    from mesograph.viz.report.contents import Contents, Forecasts
    from mesograph.viz.scene import Scene

LIBRARIES = ("torch", "dgl", "numpy", "scipy", "pandas", "pyvista")


def report(
    db: Database, name: str, out: str | Path | None = None, *, note: str = "", min_stability: float = STABLE
) -> Path:
    """Write one HTML page on a model, which needs no other file and no network, and return its path.

    It has the domains in 3D, scores beside baselines and controls, forecasts, the module graph, the filters, and the
    data, options and versions. `note` is text to stand under the title, such as credit for the data. In 3D, sources
    less stable than `min_stability` are grey.

    Without `out` the page is `report.html`, numbered if that exists, and opens in a browser if there is a display.
    """
    from mesograph.viz import files, opengl

    path = files.unused(Path("report.html")) if out is None else Path(out)
    if path.suffix.lower() != ".html" or path.expanduser().is_dir():
        raise MesographError(f"Cannot save a report as {path}. Name a file that ends in .html.")
    contents = gather(db, results.result(db, models.MODEL, name), note, min_stability)
    with stage("Writing the report"):
        from mesograph.viz.report.page import page

        path = files.write(path, page(contents).encode())
    if out is None and opengl.has_display():
        webbrowser.open(path.resolve().as_uri())
    return path


def gather(db: Database, result: Result, note: str = "", min_stability: float = STABLE) -> Contents:
    """Everything that the page shows. A recording that has changed since training is neither described nor forecast."""
    from mesograph.viz.domains import colouring
    from mesograph.viz.report.contents import Contents

    model, changed = models.model(db, result.name, check=False), results.changed_inputs(db, result)
    intact = [name for name in result.options["recordings"] if f"recording {name}" not in changed]
    (counts,) = db.read(statement("counts"))
    return Contents(
        result,
        model,
        _scene(db, model, min_stability),
        colouring(model.domains),
        _forecasts(db, result, intact),
        {thing: counts[f"{thing}s"] for thing in ("neuron", "synapse", "skeleton", "compartment")},
        {name: recordings.outline(db, name) for name in intact},
        changed,
        _versions(db),
        note,
        db.read(statement("credits"), recordings=result.options["recordings"])[0]["credits"],
    )


def _scene(db: Database, model: Model, min_stability: float) -> Scene | None:
    from mesograph.viz.domains import Unplaced

    remaining = model.domains[model.domains["recording"].isin(recordings.recordings(db).index)]
    if remaining.empty:
        return None
    try:
        scene = plot(db, remaining, min_stability=min_stability, light=True)
    except Unplaced:
        return None
    scene.title = ""
    return scene


def _forecasts(db: Database, result: Result, names: list[str]) -> dict[str, Forecasts]:
    with stage("Loading the model"):
        from mesograph.gnn import devices, storage
        from mesograph.gnn.activity import split
        from mesograph.viz.report.contents import Forecasts

        trained = storage.from_bytes(models.network(db, result))
        trained.network.to(devices.choose("auto"))
    found = {}
    for name in track(names, "Forecasting"):
        data = recordings.recording(db, name)
        forecast, test = trained.forecast(data, trained.horizon), split(len(data.time), "test")
        found[name] = Forecasts.of(data, forecast, test, trained.horizon, len(names))
    return found


def _versions(db: Database) -> dict[str, str]:
    server = db.read("CALL dbms.components() YIELD versions RETURN versions[0] AS version")[0]["version"]
    libraries = {name: version(name) for name in LIBRARIES}
    return {"mesograph": VERSION, "Python": platform.python_version(), "Neo4j": server, **libraries}
