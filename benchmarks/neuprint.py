"""neuPrint's data model on our server and importer, with its indexes and its quickest queries."""

import numpy as np
import pandas as pd
from neo4j.spatial import CartesianPoint

from mesograph.etl import indexes
from mesograph.etl.importer import bulk_import
from mesograph.schema.graph import Links, Nodes
from mesograph.server.database import Database

COLUMNS = ["pre", "post", "x", "y", "z", "confidence"]
VALUES = ["pre.bodyId", "post.bodyId", "at.x", "at.y", "at.z", "post.confidence"]

SPHERE = """
MATCH (post:Element) WHERE point.distance(post.location, $center) <= $radius
MATCH (pre)-[:SynapsesTo]->(post)"""
CUT_SET = """
MATCH (site:Synapse) WHERE site.bodyId IN $ids
MATCH (site)-[link:SynapsesTo]-(other) WHERE NOT other.bodyId IN $ids
WITH startNode(link) AS pre, endNode(link) AS post"""


def load(folder, synapses_file, neurons_file):
    db = Database(folder)
    synapses, neurons = pd.read_parquet(synapses_file), pd.read_parquet(neurons_file).set_index("id")
    with db.folder.replacement() as store:
        bulk_import(store, tables(synapses, neurons))
    options = indexes.point_options(indexes.cube_around([synapses]))
    db.write("CREATE CONSTRAINT FOR (n:Neuron) REQUIRE n.bodyId IS UNIQUE")
    db.write("CREATE INDEX FOR (n:Synapse) ON n.bodyId")
    db.write("CREATE POINT INDEX FOR (n:Element) ON n.location OPTIONS $options", options=options)
    db.write("CALL db.awaitIndexes(86400)")
    return db


def tables(synapses, neurons):
    count = len(synapses)
    grouped = synapses.groupby(["pre", "post"])
    pair, pairs = grouped.ngroup().to_numpy(), grouped.size().reset_index(name="weight")
    sides = [
        synapses[["x", "y", "z", "confidence"]].assign(type=side, bodyId=synapses[side]) for side in ("pre", "post")
    ]
    neuron, sets, site = "Segment:Neuron", "SynapseSet", "Synapse:Element"
    owners = np.r_[pairs["pre"], pairs["post"]]  # a pair's presynaptic set, then its postsynaptic one
    return [
        Nodes(neuron, neurons.assign(bodyId=neurons.index)),
        Nodes(sets, pd.DataFrame(index=range(len(owners)))),
        Nodes(site, pd.concat(sides, ignore_index=True)),
        Links("ConnectsTo", (neuron, pairs["pre"]), (neuron, pairs["post"]), pairs[["weight"]]),
        Links("Contains", (neuron, owners), (sets, np.arange(len(owners)))),
        Links("ConnectsTo", (sets, pairs.index), (sets, pairs.index + len(pairs))),
        Links("Contains", (sets, np.r_[pair, pair + len(pairs)]), (site, np.arange(2 * count))),
        Links("SynapsesTo", (site, np.arange(count)), (site, np.arange(count) + count)),
    ]


def fetch(db, match, rows=False, **parameters):
    query = f"{match} WITH pre, post, post.location AS at RETURN "
    with db.session(fetch_size=-1) as session:
        if rows:
            return pd.DataFrame(session.run(query + ", ".join(VALUES), parameters).values(), columns=COLUMNS)
        columns = session.run(query + ", ".join(f"collect({value})" for value in VALUES), parameters).single()
        return pd.DataFrame(dict(zip(COLUMNS, map(np.array, columns), strict=True)))


def slsc(db, sphere, rows=False):
    return fetch(db, SPHERE, rows, center=CartesianPoint(sphere.center), radius=sphere.radius)


def cut_set(db, ids):
    return fetch(db, CUT_SET, ids=ids)
