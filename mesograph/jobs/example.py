"""`example`: published data, fetched and loaded."""

from pathlib import Path

from mesograph.etl.credits import store_credit
from mesograph.jobs.load import load
from mesograph.jobs.load_activity import load_activity
from mesograph.schema.errors import MesographError
from mesograph.schema.report import LoadReport
from mesograph.server.database import Database


def example(db: Database, name: str = "worm", source: str | Path | None = None, replace: bool = False) -> LoadReport:
    """Load an adult worm's connectome and four whole-brain recordings with behaviour.

    The files (about 20 MB) come from their authors' repositories, or from `source`: a folder, or a mirror's URL. Their
    credits end the notes that are returned, and are stored for `report` to show.
    """
    from mesograph.etl.formats.anatomy import read_anatomy
    from mesograph.etl.formats.detect import open_neurons
    from mesograph.etl.worm_files import (
        ACTIVITY_CREDIT,
        ANATOMY_CREDIT,
        ANIMALS,
        CREDITS,
        NEURONS,
        SYNAPSES,
        worm_files,
    )

    if name != "worm":
        raise MesographError(f"There is no example {name!r}. The one example is worm.")
    files = worm_files(source)
    # The table of cells is of the whole animal, and the reconstruction is of its head.
    cells, wired = open_neurons(files[NEURONS]).frame, read_anatomy(files[SYNAPSES])[0].circuit.neurons.index
    report = load(db, files[SYNAPSES], neurons=cells[cells["id"].isin(wired)], replace=replace)
    store_credit(db, ANATOMY_CREDIT)
    for animal in ANIMALS:
        loaded = load_activity(db, files[f"{animal}-data.h5"], name=animal, replace=replace)
        store_credit(db, ACTIVITY_CREDIT, animal)
        report.notes.append(f"\nRecording {animal}\n{loaded}")
    report.notes += CREDITS
    return report
