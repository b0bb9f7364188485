"""`load`: files to anatomy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mesograph.etl.export import table_path, write_table
from mesograph.etl.files import FilePath
from mesograph.etl.ledger import digest
from mesograph.etl.units import UnitLike
from mesograph.schema.anatomy import Anatomy
from mesograph.schema.errors import MesographError
from mesograph.schema.report import LoadReport
from mesograph.server.database import Database
from mesograph.server.jars import cache_folder

DRY_RUN = "This was a dry run. Nothing was stored."
UNCHANGED = "These files are loaded already. Nothing changed."


def load(
    db: Database,
    synapses: Any = None,
    *,
    neurons: Any = None,
    skeletons: Any = None,
    unit: str | None = None,
    voxel: UnitLike | None = None,
    skeleton_unit: UnitLike | None = None,
    columns: Mapping[str, str] | None = None,
    add: bool = False,
    replace: bool = False,
    dry_run: bool = False,
    rejected: FilePath | None = None,
) -> LoadReport:
    """Load synapses, neurons and skeletons, from paths, DataFrames, arrays or navis neurons; or a folder from `export`.

    `unit` ("nm" or "um") or `voxel` (nm) applies to every file that does not state its own. `columns` maps our names
    to a file's, as {"pre": "from", "neurons.id": "cell"}. Where there is anatomy already, `add` adds to it and
    `replace` replaces it. A `dry_run` checks everything and stores nothing. Rows left out go to the file `rejected`.
    """
    from mesograph.etl import archive
    from mesograph.etl.anatomy import holds_anatomy
    from mesograph.etl.formats.anatomy import read_anatomy
    from mesograph.etl.recordings import store_recording

    if add and replace:
        raise MesographError("Give --add or --replace, not both.")
    rejected = table_path(rejected) if rejected else None
    inputs = {"synapses": synapses, "neurons": neurons, "skeletons": skeletons}
    exported, report = [], LoadReport()
    if archive.is_archive(synapses):
        folder = Path(synapses).expanduser()
        given = {name: value for name, value in inputs.items() if value is not None and name != "synapses"}
        inputs, exported = archive.anatomy_files(folder) | given, list(archive.read_recordings(folder))
        columns = {"neurons.id": "id"} if "neurons" in inputs and neurons is None else columns
    if inputs:
        anatomy, report = read_anatomy(**inputs, unit=unit, voxel=voxel, skeleton_unit=skeleton_unit, columns=columns)
        if add and holds_anatomy(db):
            from mesograph.jobs.add import add as add_anatomy

            add_anatomy(db, anatomy, report, overwrite=inputs.get("neurons") is not None, dry_run=dry_run)
        elif not _store(db, anatomy, report, replace, dry_run):
            report = LoadReport(notes=[UNCHANGED])
    for recording in exported:
        if dry_run or store_recording(db, recording, replace):
            report.kept["recordings"] = report.kept.get("recordings", 0) + 1
    return finish(db, report, rejected, dry_run)


def _store(db: Database, anatomy: Anatomy, report: LoadReport, replace: bool, dry_run: bool) -> bool:
    """False if this very load is there already, with or without later additions."""
    from mesograph.etl.anatomy import is_new, store_anatomy
    from mesograph.etl.compartments import compartmentalise

    try:
        if not is_new(db, report.digest, replace):
            return False
    except MesographError as refusal:
        if not dry_run:
            raise
        report.notes.append(str(refusal))
    anatomy = compartmentalise(anatomy)
    if len(anatomy.compartments):
        report.kept["compartments"] = len(anatomy.compartments)
    return dry_run or store_anatomy(db, anatomy, report.digest, replace)


def finish(db: Database, report: LoadReport, rejected: Path | None, dry_run: bool) -> LoadReport:
    """Write the rows that were left out, and say where they are. A dry run writes only to a file that it was given."""
    if len(report.rejected) and (rejected or not dry_run):
        home = Path(db.address) if db.folder else cache_folder()
        path = write_table(report.rejected, rejected or home / "rejected" / f"{digest(report.digest)[:12]}.csv")
        report.notes.append(f"The rows left out are in {path}.")
    report.notes += [DRY_RUN] * dry_run
    return report
