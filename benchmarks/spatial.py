"""Load and query a simulated brain beside neuPrint's data model, checking that both give the same rows.

    python -m benchmarks.spatial --synapses 1000000 10000000

It needs about 15 GB of disk and 20 GB of memory at 10M synapses.
With --folder the databases are kept, and --no-load reuses them.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from neo4j.spatial import CartesianPoint
from scipy.spatial import cKDTree

import mesograph as mg
from benchmarks import neuprint
from mesograph.server.database import Database
from mesograph.simulate.brain import brain

SPHERE_SIZES = {500: 40, 10_000: 30, 100_000: 5}  # synapses in a sphere: how many such spheres
SWEEP_SIDE = 10

# In a process of its own, so that its peak memory is the loader's.
LOADER = """
import sys, mesograph as mg
from benchmarks.spatial import peak_megabytes
dataset = mg.open(sys.argv[1])
dataset.load(sys.argv[2], neurons=sys.argv[3], unit="um", replace=True)
dataset.slsc(mg.Sphere((20, 20, 20), 5))
print(peak_megabytes())"""


def peak_megabytes():
    status = Path("/proc/self/status")  # on Linux, getrusage would include the parent's peak
    if status.exists():
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def assert_equal_rows(ours, theirs):
    hashes = [np.sort(pd.util.hash_pandas_object(table[neuprint.COLUMNS], index=False)) for table in (ours, theirs)]
    assert np.array_equal(*hashes), "the two models disagree"


def report(what, ours, unit="ms", **peers):
    scale = 1000 if unit == "ms" else 1
    others = "".join(f"; {name} {value * scale:,.1f} ({value / ours:.2f}x)" for name, value in peers.items())
    print(f"{what:<52}{ours * scale:>10,.1f} {unit}{others}", flush=True)


def store_megabytes(db):
    return sum(path.stat().st_size for path in (db.folder.current.home / "data/databases/neo4j").rglob("*")) / 1e6


def loads(folder, circuit):
    files = folder / "synapses.parquet", folder / "neurons.parquet"
    circuit.synapses[neuprint.COLUMNS].to_parquet(files[0])
    circuit.neurons.reset_index().to_parquet(files[1])
    ours, peak = timed(subprocess.check_output, [sys.executable, "-c", LOADER, folder / "ours", *files])
    dbs = Database(folder / "ours"), Database(folder / "neuprint")
    dbs[0].folder.stop()
    theirs, _ = timed(lambda: neuprint.slsc(neuprint.load(dbs[1].address, *files), mg.Sphere((20, 20, 20), 5)))
    dbs[1].folder.stop()
    report("load, from Parquet to first query", ours, "s", neuPrint=theirs)
    report("store", store_megabytes(dbs[0]), "MB", neuPrint=store_megabytes(dbs[1]))
    report("loader's peak memory", json.loads(peak), "MB")


def spheres_of(tree, rng, size, count):
    """Spheres around random synapses, each just large enough to hold `size`."""
    centers = tree.data[rng.integers(tree.n, size=count)]
    radii = tree.query(centers, [size])[0][:, 0] + 1e-7
    return [mg.Sphere(center, radius) for center, radius in zip(centers, radii, strict=True)]


def compare_spheres(ours, theirs, spheres, rows):
    """Median seconds. No sphere is asked for twice, so none comes from our cache."""
    times = []
    for sphere in spheres:
        (mine, circuit), (columns, table) = timed(ours.slsc, sphere), timed(neuprint.slsc, theirs, sphere)
        assert_equal_rows(circuit.synapses, table)
        times.append([mine, columns, timed(neuprint.slsc, theirs, sphere, rows=True)[0] if rows else np.nan])
    return np.median(times, axis=0)


def compare_cut_sets(ours, theirs, circuit, rng, count):
    times = []
    for _ in range(count):
        ids = rng.choice(circuit.neurons.index, 200, replace=False).tolist()
        (mine, found), (other, table) = timed(ours.cut_set, ids), timed(neuprint.cut_set, theirs, ids)
        assert_equal_rows(found.synapses, table)
        times.append([mine, other])
    return np.median(times, axis=0)


def compare_sweeps(ours, theirs, circuit, tree):
    """A cube of spheres in the middle of the tissue, as tall as the tissue allows."""
    radius = float(np.ptp(tree.data[:, 2])) / (SWEEP_SIDE + 3)
    middle, half = np.median(tree.data, axis=0), radius * (SWEEP_SIDE - 0.5) / 2
    centers = mg.grid(middle - half, middle + half, radius)
    table = circuit.synapses

    def sweep():
        return sum(len(found.synapses) for found in ours.sweep(centers, radius))

    def in_memory():
        return sum(len(table.take(tree.query_ball_point(center, radius))) for center in centers)

    list(ours.sweep(centers[:2] * 0, 1))  # loads the compiled kernel, as a warm-up did for every other query
    first, total = timed(sweep)
    again, kd_tree = (np.median([timed(way)[0] for _ in range(3)]) for way in (sweep, in_memory))
    columns = 0
    for found in ours.sweep(centers, radius):
        seconds, answer = timed(neuprint.slsc, theirs, found.region)
        assert_equal_rows(found.synapses, answer)
        columns += seconds
    report(f"sweep of {len(centers):,} spheres, {total:,} rows", first, columns=columns)
    report("the same sweep again", again, columns=columns, cKDTree=kd_tree)


def warm_up(ours, theirs, circuit, tree, rng):
    """Read both stores and their indexes into the page cache, and ask enough for Java to have compiled the queries."""
    box = {"low": CartesianPoint(tree.mins.tolist()), "high": CartesianPoint(tree.maxes.tolist())}
    for db, placed in ((ours.db, "()-[e:Synapse]->()"), (theirs, "(e:Element)")):
        db.read("MATCH (n) RETURN sum(n.bodyId), max(n.location)")
        db.read("MATCH ()-[r]->() RETURN max(r.location)")
        db.read(f"MATCH {placed} WHERE point.withinBBox(e.location, $low, $high) RETURN count(*)", **box)
    theirs.read("MATCH (n:Synapse) WHERE n.bodyId >= 0 RETURN count(*)")
    for size, count in ((500, 200), (10_000, 100), (100_000, 3)):
        compare_spheres(ours, theirs, spheres_of(tree, rng, size, count), rows=size == 500)
    compare_cut_sets(ours, theirs, circuit, rng, 30)


def queries(folder, circuit, sweeps):
    ours, theirs = mg.open(folder / "ours"), Database(folder / "neuprint")
    tree, rng = cKDTree(circuit.positions, balanced_tree=False), np.random.default_rng(1)
    try:
        for db in (ours.db, theirs):
            db.folder.stop()
            db.state()
        mine, columns, _ = compare_spheres(ours, theirs, spheres_of(tree, rng, 10_000, 1), rows=False)
        report("cold: first query of a new server, 10,000 synapses", mine, columns=columns)
        warm_up(ours, theirs, circuit, tree, rng)
        for size, count in SPHERE_SIZES.items():
            mine, columns, rows = compare_spheres(ours, theirs, spheres_of(tree, rng, size, count), rows=True)
            report(f"warm: first-time SLSC of {size:,} synapses", mine, columns=columns, rows=rows)
        mine, columns = compare_cut_sets(ours, theirs, circuit, rng, 25)
        report("warm: cut-set of 200 neurons", mine, columns=columns)
        if sweeps:
            compare_sweeps(ours, theirs, circuit, tree)
    finally:
        ours.stop()
        theirs.folder.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--synapses", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--no-load", action="store_true")
    parser.add_argument("--no-sweep", action="store_true")
    args = parser.parse_args()
    os.environ.setdefault("MESOGRAPH_SERVER_MB", "7000")  # so that neuPrint's store fits in the page cache too
    with tempfile.TemporaryDirectory() as scratch:
        for synapses in args.synapses:
            print(f"\n{synapses:,} synapses, {synapses // 100:,} neurons", flush=True)
            folder, circuit = (args.folder or Path(scratch)) / str(synapses), brain(synapses // 100, synapses)
            folder.mkdir(parents=True, exist_ok=True)
            if not args.no_load:
                loads(folder, circuit)
            queries(folder, circuit, not args.no_sweep)


if __name__ == "__main__":
    main()
