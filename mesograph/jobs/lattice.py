"""`lattice`: load a lattice of columns, train it to track, and keep what its cells came to prefer."""

from __future__ import annotations

from contextlib import AbstractContextManager
from dataclasses import asdict
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mesograph.etl.files import FilePath
from mesograph.etl.ledger import digest
from mesograph.etl.results import check_free, publish
from mesograph.jobs.checkpoints import checkpoints
from mesograph.jobs.load import UNCHANGED
from mesograph.queries import circuits, results
from mesograph.schema.anatomy import Anatomy
from mesograph.schema.graph import Nodes
from mesograph.schema.lattice import Footage, Lattice, LatticeModel
from mesograph.schema.progress import stage
from mesograph.schema.report import LoadReport
from mesograph.schema.result import Result
from mesograph.server.database import Database

if TYPE_CHECKING:
    from mesograph.gnn.lattice.tracking import Tracker

KIND = "Tracker"
TABLES = ("weights", "curves", "selectivity")


def load_lattice(db: Database, path: FilePath, height: int = 20, width: int = 35, replace: bool = False) -> LoadReport:
    """Load a file of type-to-type filters as `height` by `width` columns of point neurons."""
    from mesograph.etl.anatomy import store_anatomy
    from mesograph.etl.formats.lattice import read_lattice

    found = read_lattice(path, height, width)
    circuit = found.to_circuit()
    if not store_anatomy(db, Anatomy(circuit), found.digest, replace):
        return LoadReport(notes=[UNCHANGED])
    counts = {"columns": height * width, "types": len(found.types), "neurons": len(circuit.neurons)}
    note = "Each synapse stands for a whole connection; its `count` is the mean number of contacts."
    return LoadReport(counts | {"synapses": len(circuit.synapses)}, notes=[note])


def lattice(db: Database) -> Lattice:
    """The lattice that the graph holds now, with any edits: its filters are means over the columns."""
    with stage("Reading the lattice"):
        return Lattice.of(circuits.connectome(db))


def train_lattice(
    db: Database, name: str, *, davis: FilePath | None = None, replace: bool = False, **training: Any
) -> LatticeModel:
    """Train the lattice to track a moving object, in generated scenes or in a DAVIS folder, and store it as `name`.

    The other options are `start` ("connectome" or "random"), `epochs`, `seed`, `delays` and `device`.
    """
    from safetensors.torch import save

    from mesograph.gnn.lattice.experiment import Training, train

    plan = Training(**training)
    options = asdict(plan) | {"davis": davis and str(davis)}
    check_free(db, Result(KIND, name, options), replace)
    with stage("Reading the lattice"):
        inputs = results.input_hashes(db)
    found = lattice(db)
    videos = _videos(davis, found)
    with _checkpoints(db, found, videos, f"train {name}", options) as folder:
        tracker, model = train(found, plan, videos, folder)
        tables = {table: getattr(model, table) for table in TABLES} | {"types": found.types}
        blobs = {table: values.to_parquet() for table, values in tables.items()}
        blobs["tracker"] = save({key: value.cpu() for key, value in tracker.state_dict().items()})
        result = Result(KIND, name, options, inputs, {"scores": model.scores, "size": [found.height, found.width]})
        publish(db, result, [Nodes("Selectivity", model.selectivity)], blobs, replace)
    return model


def compare_lattices(db: Database, seeds: int = 3, *, davis: FilePath | None = None, **training: Any) -> pd.DataFrame:
    """Train from the connectome and from random weights with each of several seeds. Nothing is stored.

    A row for each `start`, `seed`, `stage` and `type` has its selectivity and its network's scores. A comparison
    that was interrupted resumes when it is started again, even with another number of seeds.
    """
    from mesograph.gnn.lattice.experiment import Training, compare

    plan, found = Training(**training), lattice(db)
    videos = _videos(davis, found)
    with _checkpoints(db, found, videos, "compare", asdict(plan)) as folder:
        return compare(found, plan, seeds, videos, folder)


def lattice_model(db: Database, name: str) -> LatticeModel:
    """The scores, weights, tuning curves and selectivity of a trained lattice."""
    result = results.result(db, KIND, name, check=False)
    return LatticeModel(result.summary["scores"], *(_table(db, result, table) for table in TABLES))


def tracker(db: Database, name: str) -> Tracker:
    """A trained lattice with its decoder, as a torch module."""
    from safetensors.torch import load

    from mesograph.gnn.lattice.network import LatticeNetwork
    from mesograph.gnn.lattice.tracking import Tracker

    result = results.result(db, KIND, name, check=False)
    weights = _table(db, result, "weights")
    stored = Lattice(_table(db, result, "types"), weights, *result.summary["size"])
    module = Tracker(LatticeNetwork(stored, weights["initial"].to_numpy(), result.options["delays"]))
    module.load_state_dict(load(results.blob(db, result, "tracker")))
    return module.eval()


def _table(db: Database, result: Result, name: str) -> pd.DataFrame:
    return pd.read_parquet(BytesIO(results.blob(db, result, name)))


def _checkpoints(
    db: Database, found: Lattice, videos: list[Footage] | None, run: str, options: dict[str, Any]
) -> AbstractContextManager[Path]:
    footage = [array for video in videos or [] for array in (video.grey, video.centre)]
    inputs = {"lattice": digest(found.types, found.filters, np.array([found.height, found.width]), *footage)}
    return checkpoints(db, Result(KIND, run, options, inputs))


def _videos(davis: FilePath | None, found: Lattice) -> list[Footage] | None:
    from mesograph.etl.formats.davis import read_davis

    # With about a pixel a column, shrinking blurs as much as the eye does.
    return None if davis is None else read_davis(davis, found.height + 1, found.width)
