"""Fitting a cloud inside the mesh of the neuropil that it was recorded from."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation
from scipy.special import expit

from mesograph.align.cloud import point_table
from mesograph.align.poses import distinct, shape_poses
from mesograph.schema.alignment import Enclosure
from mesograph.schema.circuit import XYZ
from mesograph.schema.errors import MesographError
from mesograph.schema.mesh import Mesh
from mesograph.schema.progress import track
from mesograph.schema.regions import grid
from mesograph.schema.transform import Transform

PARAMETERS = {"rigid": 6, "similarity": 7, "affine": 13}
VOXELS = 500_000
STRAYS = 0.05
"""The share of points that are expected to lie anywhere."""
FEWEST, MOST = 20, 3000
NUDGE = 1e-8


def fit_inside(points: pd.DataFrame | ArrayLike, mesh: Mesh, kind: str = "similarity", seed: int = 0) -> Enclosure:
    """The transform under which (n, 3) points fill `mesh` best, from any rotation, scale or mirror image.

    It is the largest pose that keeps nearly all of them inside, so they should reach most of the neuropil's border.
    """
    if kind not in PARAMETERS:
        raise MesographError(f"An outline cannot fix a {kind!r} transform. Choose from {', '.join(PARAMETERS)}.")
    table, rng = point_table(points, "moving"), np.random.default_rng(seed)
    points = table.to_numpy()
    sample = rng.permutation(np.unique(points[np.isfinite(points).all(axis=1)], axis=0))[:MOST]
    if len(sample) < FEWEST:
        raise MesographError(f"There are {len(sample)} distinct positions; fitting into a mesh needs {FEWEST}.")
    room = _Room(mesh)
    filling = rng.permutation(room.inside)[:MOST] + rng.uniform(-0.5, 0.5, (min(len(room.inside), MOST), 3)) * room.step
    poses = shape_poses(sample, filling, rng, stretch=kind == "affine")
    rough = [room.fit(sample[:400], pose, PARAMETERS[kind], 1.5) for _, pose in track(poses, "Fitting into the mesh")]
    fits = [room.fit(sample, pose, PARAMETERS[kind], 0.25) for _, pose in sorted(rough, key=lambda fit: fit[0])[:8]]
    costs = np.array([cost for cost, _ in fits])
    order = distinct(np.array([fit(sample[:50]) for _, fit in fits]), costs, 0.2 * room.size, len(fits))
    best = fits[order[0]][1]
    moved = pd.DataFrame(best(points), table.index, XYZ).assign(inside=mesh.contains(best(points)))
    return Enclosure(best, moved, int((costs[order[1:]] < costs.min() + len(sample) ** -0.5).sum()))


class _Room:
    """The depth of every place below the surface of a mesh, on a grid."""

    def __init__(self, mesh: Mesh) -> None:
        low, high = mesh.bounds
        self.step = max(float(np.cbrt(np.prod(high - low) / VOXELS)), (high - low).max() / 400)
        places = grid(low - 8 * self.step, high + 8 * self.step, self.step)
        self.first, full = places[0], mesh.contains(places)
        self.inside = places[full]
        if len(self.inside) < FEWEST:
            raise MesographError("The mesh encloses next to no volume, so nothing can be fitted into it.")
        self.size = np.sqrt(self.inside.var(axis=0).sum())
        full = full.reshape(np.rint((places[-1] - self.first) / self.step).astype(int) + 1)
        depth = np.where(full, distance_transform_edt(full) - 0.5, 0.5 - distance_transform_edt(~full))
        self.depth = gaussian_filter(depth, 0.7)  # in voxels

    def fit(self, points: np.ndarray, pose: Transform, count: int, blur: float) -> tuple[float, Transform]:
        """Maximise the likelihood of points that are uniform in the mesh, whose border is `blur` voxels thick."""
        middle, matrix = points.mean(axis=0), pose.matrix / pose.scale if count == 6 else pose.matrix
        stray = STRAYS / np.prod(np.ptp(points, axis=0) + 1e-3 * points.std())
        dense = (1 - STRAYS) / (len(self.inside) * self.step**3)
        centre, trials = pose(middle[None])[0], np.eye(count + 1, 13, -1) * NUDGE

        def placements(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """(poses, 3, 3) matrices and (poses, 3) offsets for (poses, 13) changes to the pose."""
            shift, turn, scale, strain = np.split(values, [3, 6, 7], axis=1)
            stretch = np.eye(3) * np.exp(scale)[..., None] + strain[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]]]
            moved = matrix @ Rotation.from_rotvec(turn).as_matrix() @ stretch
            return moved, centre + self.size * shift - middle @ moved

        def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
            """With its gradient, from a nudge to each value, all in one pass."""
            matrices, offsets = placements(np.pad(values, (0, 13 - count)) + trials)
            voxels = (points @ matrices + (offsets - self.first)[:, None]) / self.step  # (poses, points, 3)
            depths = map_coordinates(self.depth, voxels.transpose(2, 0, 1), order=1, mode="nearest")
            costs = -np.log(dense * np.abs(np.linalg.det(matrices))[:, None] * expit(depths / blur) + stray).mean(1)
            return costs[0], (costs[1:] - costs[0]) / NUDGE

        bounds = ([(-1, 1)] * 7 + [(-0.15, 0.15)] * 6)[:count]
        found = minimize(
            cost, np.zeros(count), method="L-BFGS-B", jac=True, bounds=bounds, options={"ftol": 1e-5 * blur}
        )
        matrices, offsets = placements(np.pad(found.x, (0, 13 - count))[None])
        return float(found.fun), Transform(matrices[0], offsets[0])
