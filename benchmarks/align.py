"""Alignment: `python -m benchmarks.align [accuracy] [pycpd] [large] [unrelated] [activity]` (default: all)."""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks import DATA
from benchmarks.ambiguous_tissue import anonymous, random_network, shuffled, sweeping_bar
from benchmarks.distortions import Distorted, distort, real_clouds, skeleton_nodes, spacing
from mesograph.align.activity import WiringClue
from mesograph.align.points import align_points
from mesograph.align.timing import TimingClue
from mesograph.align.warp import fit_transform
from mesograph.schema.alignment import Alignment

SEEDS = range(100, 104)
JITTERS = {"length": 0.2 / np.sqrt(3), "each axis": 0.2}
"""A fifth of the spacing, as the RMS length of the displacement or as its spread along each axis."""


def graded(case: Distorted, alignment: Alignment) -> dict[str, float]:
    rows, partners, confidence = (alignment.matches[name].to_numpy() for name in ("moving", "fixed", "confidence"))
    found, errors = case.score(rows, partners)
    sure = (case.truth[rows] == partners)[confidence >= 0.9]
    return {"found": found, "errors": errors, "right at 0.9": sure.mean() if len(sure) else np.nan}


def ceiling(case: Distorted, jitter: float) -> float:
    """What the best assignment finds with the transform known, no warp and no spurious points."""
    rows, rng = case.truth[case.truth >= 0], np.random.default_rng(0)
    moved = rng.normal(case.fixed[rows], jitter * spacing(case.fixed))
    return float(np.mean(linear_sum_assignment(cdist(moved, case.fixed, "sqeuclidean"))[1] == rows))


def accuracy() -> pd.DataFrame:
    rows = []
    for name, cloud in real_clouds(DATA).items():
        for reading, jitter in JITTERS.items():
            for seed in SEEDS[: 4 if len(cloud) < 10_000 else 2]:
                case = distort(cloud, seed, jitter)
                best = ceiling(distort(cloud, seed), jitter) if len(cloud) < 5000 else np.nan
                result = graded(case, align_points(case.moving, case.fixed))
                rows.append({"cloud": f"{name} ({len(cloud):,})", "jitter": reading, **result, "ceiling": best})
    groups = pd.DataFrame(rows).drop(columns="errors").groupby(["cloud", "jitter"], sort=False)
    return groups.mean().assign(worst=groups["found"].min())


def coherent_point_drift(case: Distorted, start: np.ndarray, **settings: float) -> tuple[int, float]:
    """pycpd's errors, by the best of several one-to-one readings of its result, and its seconds."""
    from pycpd import DeformableRegistration

    middle, size = case.fixed.mean(axis=0), np.sqrt(case.fixed.var(axis=0).sum())
    fixed, began = (case.fixed - middle) / size, time.perf_counter()
    moved, _ = DeformableRegistration(X=fixed, Y=(start - middle) / size, **settings).register()
    seconds, gaps = time.perf_counter() - began, cdist(moved, fixed) / spacing(fixed)
    errors = []
    for limit in (0.5, 0.75, 1, np.inf):
        rows, partners = linear_sum_assignment(np.minimum(gaps, limit) ** 2)
        kept = gaps[rows, partners] < limit
        errors.append(case.score(rows[kept], partners[kept])[1])
    return min(errors), seconds


def pycpd() -> pd.DataFrame:
    """2,000 real synapses. pycpd starts from the similarity that we found, and our time includes finding it."""
    cloud = real_clouds(DATA)["mushroom body synapses"]
    case = distort(np.random.default_rng(0).permutation(cloud)[:2000], SEEDS[0])
    start = align_points(case.moving, case.fixed, "similarity").transform(case.moving)
    began = time.perf_counter()
    ours = align_points(case.moving, case.fixed)
    seconds = time.perf_counter() - began
    rows = {"mesograph": (graded(case, ours)["errors"], seconds)}
    rows["pycpd, defaults"] = coherent_point_drift(case, start)
    rows["pycpd, w 0.1, to convergence"] = coherent_point_drift(case, start, w=0.1, tolerance=1e-7)
    rows["the same, beta 1, sigma2 0.01"] = coherent_point_drift(
        case, start, w=0.1, tolerance=1e-7, beta=1, sigma2=0.01
    )
    return pd.DataFrame.from_dict(rows, orient="index", columns=["errors", "seconds"])


def large() -> pd.DataFrame:
    rng, rows = np.random.default_rng(0), {}
    clouds = {"skeleton nodes": rng.permutation(skeleton_nodes(DATA))[:100_000], "uniform": rng.random((100_000, 3))}
    align_points(*[clouds["uniform"][:100]] * 2)
    for name, cloud in clouds.items():
        case = distort(cloud, SEEDS[0])
        tracemalloc.start()
        began = time.process_time()
        found = align_points(case.moving, case.fixed)
        cost = {"CPU s": time.process_time() - began, "peak MB": tracemalloc.get_traced_memory()[1] / 1e6}
        tracemalloc.stop()
        rows[name] = graded(case, found) | cost
    return pd.DataFrame(rows).T


def unrelated() -> pd.DataFrame:
    """Two samples of one real cloud with no point in common: the same shape and the same clustering."""
    rows, rng = [], np.random.default_rng(1)
    for cloud in real_clouds(DATA).values():
        for size in (15, 30, 60, 100, 200):
            first, second = rng.permutation(cloud)[: 2 * size].reshape(2, size, 3)
            found = align_points(first, second)
            rows.append({"points": size, "matching": found.matching, "evidence": found.evidence["positions"]})
    return pd.DataFrame(rows).groupby("points").agg({"matching": ["count", "sum"], "evidence": "max"})


def activity() -> pd.DataFrame:
    """Shares of true pairs found. `best by position` is the best assignment under the true transform."""
    from mesograph.simulate.tissue import columnar_tissue

    rows = []
    for seed in SEEDS[:3]:
        anatomy, traces = columnar_tissue(seed, 2100)
        tissues = {"columnar tissue": (anatomy.circuit, traces), "random network": random_network(200, 2100, seed)}
        for name, (circuit, recording) in tissues.items():
            case, recording = anonymous(circuit, recording, 0.9, seed)
            _, bar = anonymous(circuit, sweeping_bar(circuit, seed), 0.9, seed)
            real = case.truth >= 0
            moved = fit_transform(case.moving[real], case.fixed[case.truth[real]], "affine")(case.moving)
            row = {"best by position": case.score(*linear_sum_assignment(cdist(moved, case.fixed) ** 2))[0]}
            for method, clue in {
                "wiring": WiringClue(recording, circuit),
                "shuffled": WiringClue(shuffled(recording, seed), circuit),
                "timing": TimingClue(bar, case.fixed, {"rightwards": (1, 0, 0), "upwards": (0, 1, 0)}),
            }.items():
                result = graded(case, align_points(case.moving, case.fixed, clues={method: clue}))
                row |= {method: result["found"], f"{method} right at 0.9": result["right at 0.9"]}
            rows.append({"tissue": name, "seed": seed, **row})
    return pd.DataFrame(rows).set_index(["tissue", "seed"]).sort_index()


if __name__ == "__main__":
    for part in (accuracy, pycpd, large, unrelated, activity):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"\n{part.__name__}\n{part().round(3).to_string()}", flush=True)
