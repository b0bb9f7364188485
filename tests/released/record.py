"""Record a dataset as this release stores it, with the answers that it gives, for later releases to be tested on.

python -m tests.released.record
"""

import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

import mesograph as mg
from mesograph.schema.skeleton import Skeleton

FOLDER = Path(__file__).parent
XYZ = ["x", "y", "z"]
IDS = 720575940600000001 + 7 * np.arange(30)
MODEL_TABLES = ["scores", "behaviour", "domains", "members", "modules", "interfaces", "filters", "curves"]


def load_anatomy(dataset, **options):
    rng = np.random.default_rng(0)
    somas = rng.random((len(IDS), 3)) * 30
    pre, post = np.repeat(rng.integers(len(IDS), size=(2, 120)), 4, axis=1)
    synapses = pd.DataFrame(somas[post] + rng.normal(size=(len(pre), 3)), columns=XYZ).assign(
        pre=IDS[pre],
        post=IDS[post],
        kind=rng.choice(["chemical", "electrical"], len(pre), p=[0.9, 0.1]),
        confidence=np.where(rng.random(len(pre)) < 0.1, np.nan, rng.random(len(pre))),
        roi=rng.choice(["AL", "µ lobe"], len(pre)),
    )
    neurons = pd.DataFrame(somas, columns=XYZ).assign(id=IDS, type=rng.choice(["A", "B", "C"], len(IDS)))
    steps = np.arange(12)
    skeleton = Skeleton(
        neuron=int(IDS[0]),
        node=steps + 1,
        kind=np.r_[1, [3] * 11],
        xyz=somas[0] + steps[:, None] * 0.5,
        radius=np.full(12, 0.2),
        parent=steps - 1,
    )
    return dataset.load(synapses, neurons=neurons, skeletons=[skeleton], unit="um", **options)


def fill(dataset, scratch):
    types = [{"name": name, "pattern": ["stride", [1, 1]]} for name in ("R", "T4a")]
    edge = {"src": "R", "tar": "T4a", "alpha": 1, "offsets": [[[0, 0], 10], [[0, 1], 4]]}
    filters = {"nodes": types, "edges": [edge], "input_units": ["R"], "output_units": ["T4a"]}
    (scratch / "filters.json").write_text(json.dumps(filters))
    dataset.load_lattice(scratch / "filters.json", 5, 6)
    dataset.train_lattice("tracker", epochs=0)
    load_anatomy(dataset, replace=True)

    rng, weights = np.random.default_rng(1), dataset.connectome().to_sparse().toarray() / 8
    dff = rng.normal(size=(300, len(IDS))) / 4
    for frame in range(1, len(dff)):
        dff[frame] += 0.5 * dff[frame - 1] + 0.4 * np.tanh(dff[frame - 1] @ weights) * np.resize([1, -1], len(IDS))
    time = np.arange(len(dff)) / 10
    traces = pd.DataFrame(dff, columns=IDS.astype(str)).assign(time=time)
    dataset.load_activity(traces, name="run", signal="dff", behaviour=pd.DataFrame({"time": time, "speed": dff[:, 0]}))
    places = dataset.neurons()[XYZ].reset_index(drop=True).add(3).assign(source=[f"roi {n}" for n in range(len(IDS))])
    unnamed = traces[:60].set_axis([*places["source"], "time"], axis=1)
    dataset.load_activity(unnamed, name="unnamed", signal="dff", sources=places)

    dataset.align_recording("unnamed", activity=False)
    dataset.train("learned", "run", horizon=1, filters=3, effort=0.3)
    dataset.train("fixed", "run", horizon=1, domains="fixed", partition="type", effort=0.3)
    dataset.tiger(10, name="map")
    dataset.infer("run", "correlation")
    dataset.cypher("MATCH (n:Neuron) WITH n LIMIT 1 CREATE (:Note {text: 'mine'})-[:About]->(n)", write=True)


def answers(dataset):
    """Tables of everything that is stored, and of what the stored models compute."""
    circuit, stored = dataset.connectome(), pd.DataFrame(dataset.info()["results"])
    inference = dataset.inference(stored.set_index("kind")["name"]["Inference"])
    tables = {
        "results": stored.assign(stale=stored["stale"].map(len)),
        "synapses": circuit.synapses,
        "neurons": circuit.neurons,
        "sphere": dataset.slsc(mg.Sphere((15, 15, 15), 10)).synapses,
        "cut-set": dataset.cut_set(IDS[:5]).synapses,
        "compartments": dataset.compartments(),
        "skeleton": pd.DataFrame(dataset.skeletons()[0].xyz, columns=XYZ),
        "traces": dataset.recording("run").to_frame(),
        "behaviour": dataset.recording("run").behaviour,
        "ties": dataset.recording("unnamed").sources.astype("str"),
        "matches": dataset.alignment("unnamed").matches,
        "map": dataset.tiger_map("map").spheres,
        "inference": pd.DataFrame(inference.score),
        "lattice": dataset.lattice_model("tracker").weights,
        "tracker": pd.DataFrame(dataset.tracker("tracker").network.weight.detach().numpy()),
        "note": dataset.cypher("MATCH (n:Note)-[:About]->(cell) RETURN n.text, cell.bodyId"),
    }
    for name in ("learned", "fixed"):
        model = dataset.model(name)
        tables |= {f"{name} {table}": getattr(model, table) for table in MODEL_TABLES}
        tables[f"{name} weights"] = dataset.weights(name)
        tables[f"{name} forecast"] = dataset.predict(name, device="cpu")[-40:]
        tables[f"{name} decoded"] = dataset.decode(name)[-40:]
    return {name: table.rename(columns=str) for name, table in tables.items()}


def main():
    with tempfile.TemporaryDirectory() as scratch, mg.open(Path(scratch, "db")) as dataset:
        fill(dataset, Path(scratch))
        with zipfile.ZipFile(FOLDER / f"{mg.__version__}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, table in answers(dataset).items():
                archive.writestr(f"{name}.parquet", table.to_parquet())
        dataset.dump(FOLDER / f"{mg.__version__}.dump")
        dataset.stop()


if __name__ == "__main__":
    main()
