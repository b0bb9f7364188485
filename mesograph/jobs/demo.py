"""`demo`: the whole job on simulated tissue."""

from collections.abc import Callable
from pathlib import Path

from mesograph.etl.export import write_table
from mesograph.jobs.cutset import cut_set
from mesograph.jobs.load import load
from mesograph.jobs.load_activity import load_activity
from mesograph.jobs.render import plot
from mesograph.jobs.report import report
from mesograph.jobs.slsc import slsc
from mesograph.jobs.train import train
from mesograph.schema.model import Model
from mesograph.schema.progress import quiet
from mesograph.schema.regions import Sphere
from mesograph.server.database import Database

NAME = "demo"
NOTE = "The tissue and its activity are simulated, and are far easier to forecast than a real recording."


def demo(db: Database, out: str | Path, tell: Callable[[str], None] = print) -> tuple[Model, list[Path]]:
    """Simulate tissue, load it into this empty dataset, query, train and report. Returns the model and its files."""
    from mesograph.simulate.tissue import columnar_tissue

    out, tell = Path(out), quiet()(tell)
    tell("1/5 Simulating a columnar tissue")
    anatomy, recording = columnar_tissue(name=NAME)

    tell("2/5 Loading it into Neo4j")
    circuit = anatomy.circuit
    tell(str(load(db, circuit.synapses, neurons=circuit.neurons.reset_index(), skeletons=anatomy.skeletons, unit="um")))
    behaviour, stimulus = (table.assign(time=recording.time) for table in (recording.behaviour, recording.stimulus))
    tell(str(load_activity(db, recording.to_frame(), name=NAME, signal="dff", behaviour=behaviour, stimulus=stimulus)))

    tell("3/5 Cutting out a local circuit and its interface")
    local = slsc(db, Sphere((0, 0, 30), 10))
    interface = cut_set(db, local.neurons.index)
    tell(f"{local}, {interface}")

    tell("4/5 Training functional modules")
    model = train(db, NAME, NAME)
    tables = {"slsc.csv": local.synapses, "cutset.csv": interface.synapses, "scores.csv": model.scores}
    files = [write_table(table, out / name) for name, table in tables.items()]

    tell("5/5 Drawing the domains and writing the report")
    scene = plot(db, model.domains)
    files += [scene.save(out / "domains.html"), scene.save(out / "domains.png")]
    return model, [*dict.fromkeys(files), report(db, NAME, out / "report.html", note=NOTE)]
