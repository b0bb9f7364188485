"""Store anatomy, so that a reader sees the old dataset or the new one and never a part."""

import numpy as np

from mesograph.etl import indexes, layout
from mesograph.etl.bolt import Writer
from mesograph.etl.carry import carry_over
from mesograph.etl.ties import retie_sources
from mesograph.schema.anatomy import Anatomy
from mesograph.schema.circuit import XYZ
from mesograph.schema.errors import MesographError
from mesograph.schema.graph import ANATOMY_LABELS, FORMAT, Links, Nodes
from mesograph.schema.regions import Box
from mesograph.server.database import Database

IMPORTER_ROWS = 30_000
"""Below this many rows Bolt is done before the importer has started."""


def holds_anatomy(db: Database) -> bool:
    """Whether a finished load, or the user, has put neurons there."""
    return db.exists and not db.state(complete=False).header.get("loading") and bool(_count(db, "(:Neuron)"))


def is_new(db: Database, digest: str, replace: bool) -> bool:
    """False if the load with this `digest` is there already, perhaps with additions. Raises if it may not be stored."""
    if not holds_anatomy(db):
        return True
    if replace:
        db.local("Replacing anatomy")
        return True
    if digest in db.state().header.get("digest", "").split():
        return False
    replacing = "--replace to replace it (recordings and models are kept), " if db.folder else ""
    raise MesographError(
        f"{db.address} already holds anatomy. Give --add to `load` to add to it, {replacing}or another database with "
        "--db."
    )


def store_anatomy(
    db: Database, anatomy: Anatomy, digest: str = "", replace: bool = False, credit: str | None = None
) -> bool:
    """Store `anatomy`, keeping recordings and results. False if the load with this `digest` is there already."""
    with db.writing():
        if not is_new(db, digest, replace):
            return False
        cube = indexes.cube_around([anatomy.circuit.synapses, anatomy.circuit.neurons, anatomy.compartments])
        (_build_store if db.folder else _fill_remote)(db, anatomy, cube, {"digest": digest, "credit": credit})
    return True


def _tables(anatomy: Anatomy, cube: Box) -> list[Nodes | Links]:
    return layout.circuit_tables(anatomy.circuit, cube) + layout.compartment_tables(anatomy)


def _build_store(db: Database, anatomy: Anatomy, cube: Box, origin: dict[str, str | None]) -> None:
    from mesograph.etl.importer import bulk_import, can_import

    tables = _tables(anatomy, cube)
    with db.local("A load").replacement() as store:
        if sum(len(table.table) for table in tables) > IMPORTER_ROWS and all(map(can_import, tables)):
            bulk_import(store, tables)
            tables = []
        store.start()
        new = Database(store)
        try:
            indexes.create_point_indexes(new, cube)
            indexes.create_keys(new)
            Writer(new.write).write(tables + layout.skeleton_tables(anatomy))
            _finish(new, anatomy, origin)
            if db.exists:
                carry_over(db, new)
                retie_sources(new, anatomy)
        finally:
            new.close()


def _fill_remote(db: Database, anatomy: Anatomy, cube: Box, origin: dict[str, str | None]) -> None:
    tables = _tables(anatomy, cube)
    db.write("MERGE (h:Mesograph) SET h.format = $format, h.loading = true", format=FORMAT)
    # What an unfinished load left behind.
    db.write("MATCH (:Neuron)-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS")
    db.write(f"MATCH (n:{'|'.join(ANATOMY_LABELS)}) CALL (n) {{ DETACH DELETE n }} IN TRANSACTIONS")
    indexes.create_point_indexes(db, cube)
    indexes.create_keys(db)
    Writer(db.write).write(tables + layout.skeleton_tables(anatomy))
    retie_sources(db, anatomy)
    _finish(db, anatomy, origin)


def _finish(db: Database, anatomy: Anatomy, origin: dict[str, str | None]) -> None:
    """Verify, and only then mark the load as complete."""
    circuit = anatomy.circuit
    indexes.await_indexes(db)
    expected = {
        "(:Neuron)": len(circuit.neurons),
        "()-[:Synapse]->()": len(circuit.synapses),
        "(:Compartment)": len(anatomy.compartments),
        "(:Skeleton)": len(anatomy.skeletons),
    }
    for pattern, count in expected.items():
        if (found := _count(db, pattern)) != count:
            raise MesographError(f"The load was abandoned: Neo4j holds {found:,} of {pattern}, not {count:,}.")
    header = {
        "format": FORMAT,
        **origin,
        "volume": float(np.prod([circuit.synapses[axis].max() - circuit.synapses[axis].min() for axis in XYZ])),
        "synapseProperties": [name for name in circuit.synapses if name not in ["pre", "post", *XYZ]],
        "neuronProperties": [name for name in circuit.neurons if name not in XYZ],
    }
    db.write("MERGE (h:Mesograph) SET h = $header", header=header)


def ensure_dataset(db: Database) -> None:
    """Make an empty dataset where there is none, for data that needs no anatomy. The caller is `writing`."""
    if not db.exists:
        with db.local("A load").replacement():
            pass
    if not db.state().header:
        indexes.create_keys(db)
        db.write("CREATE (:Mesograph {format: $format})", format=FORMAT)


def _count(db: Database, pattern: str) -> int:
    return db.read(f"MATCH {pattern} RETURN count(*) AS count")[0]["count"]
