"""The graph's constraints and indexes."""

from typing import Any

import numpy as np
import pandas as pd

from mesograph.schema.circuit import XYZ
from mesograph.schema.graph import KEYS
from mesograph.schema.progress import stage
from mesograph.schema.regions import Box
from mesograph.server.database import Database

POINT_INDEXES = {"Synapse": "()-[e:Synapse]-()", "Neuron": "(e:Neuron)", "Compartment": "(e:Compartment)"}


def create_keys(db: Database) -> None:
    """Make every key unique, and quick to look up."""
    with db.transaction() as transaction:
        for label, key in KEYS.items():
            transaction.run(f"CREATE CONSTRAINT {label}Key IF NOT EXISTS FOR (n:{label}) REQUIRE n.{key} IS UNIQUE")
        transaction.run("CREATE INDEX NeuronType IF NOT EXISTS FOR (n:Neuron) ON n.type")
        transaction.run("CREATE POINT INDEX SourceLocation IF NOT EXISTS FOR (n:Source) ON n.location")


def create_point_indexes(db: Database, cube: Box) -> None:
    """Begin to index locations within a cube: under the default bounds small tissue falls into a few cells."""
    for name, pattern in POINT_INDEXES.items():
        db.write(f"DROP INDEX {name}Location IF EXISTS")
        create = f"CREATE POINT INDEX {name}Location FOR {pattern} ON e.location OPTIONS $options"
        db.write(create, options=point_options(cube))


def await_indexes(db: Database) -> None:
    """Return once every index is built."""
    with stage("Indexing"):
        db.write("CALL db.awaitIndexes(86400)")


def cube_around(tables: list[pd.DataFrame]) -> Box:
    """A cube that holds every position in these tables."""
    corners = pd.DataFrame(
        [{axis: table[axis].agg(end) for axis in XYZ if axis in table} for table in tables for end in ("min", "max")],
        columns=XYZ,
        dtype=float,
    )
    low, high = np.nan_to_num(corners.min().to_numpy(float)) - 1, np.nan_to_num(corners.max().to_numpy(float)) + 1
    return Box(tuple(low), tuple(low + max(high - low)))


def point_options(cube: Box) -> dict[str, Any]:
    """The options of a point index on this cube."""
    return {"indexConfig": {"spatial.cartesian-3d.min": list(cube.low), "spatial.cartesian-3d.max": list(cube.high)}}
