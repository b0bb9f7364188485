"""`simulate`: run the connectome and store what a microscope would see."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mesograph.queries import circuits, morphology, recordings
from mesograph.schema.anatomy import Anatomy
from mesograph.schema.errors import MesographError
from mesograph.schema.filters import Filter
from mesograph.schema.graph import check_name
from mesograph.schema.progress import stage
from mesograph.schema.regions import Region
from mesograph.server.database import Database

if TYPE_CHECKING:
    from mesograph.simulate.run import Simulation


def simulate(
    db: Database,
    name: str,
    *,
    region: Region | None = None,
    min_confidence: float | None = None,
    kind: str | None = None,
    roi: str | list[str] | None = None,
    replace: bool = False,
    **protocol: Any,
) -> Simulation:
    """Run the whole connectome, or the SLSC of a region, and store its dF/F as the recording `name`.

    The other options are those of `mesograph.simulate.run.Protocol`: `seconds`, `model`, `inputs`, `seed` and so on.
    The result also has the spikes, potentials and connections behind the recording.
    """
    from mesograph.etl.recordings import store_recording
    from mesograph.simulate import run
    from mesograph.simulate.cable import Cable

    plan = run.Protocol(**protocol)
    taken = check_name(name) in recordings.recordings(db).index
    # Storing would refuse this too, but only after the run.
    if taken and not replace and recordings.outline(db, name).method != plan.method:
        raise MesographError(f"Another recording is stored as {name!r}. Choose a new name, or add --replace.")
    with stage("Reading the connectome"):
        circuit = circuits.connectome(db) if region is None else circuits.slsc(db, region)
        anatomy = Anatomy(Filter(min_confidence, kind, roi).apply(circuit))
        if isinstance(plan.neuron, Cable):
            anatomy = Anatomy(anatomy.circuit, compartments=morphology.compartments(db))
    simulation = run.simulate(anatomy, plan, name)
    store_recording(db, simulation.recording, replace)
    return simulation
