"""A region bounded by a triangle mesh, such as a neuropil."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mesograph.schema.errors import MesographError

LARGEST_HOLES = 0.1
"""Holes that add up to more than this share of the surface leave its inside undefined."""


@dataclass(frozen=True, eq=False)
class Mesh:
    """The points on or inside a surface. `vertices` is (n, 3) µm and `faces` is (m, 3) rows of it.

    A point is inside if a ray from it crosses the surface an odd number of times, so faces may wind either way and a
    shell within a shell is a cavity. Small holes, which published meshes often have, count as closed.
    """

    vertices: np.ndarray
    faces: np.ndarray

    def __post_init__(self) -> None:
        vertices, faces = np.asarray(self.vertices, dtype=np.float64), np.asarray(self.faces)
        if vertices.shape[1:] != (3,) or not np.isfinite(vertices).all():
            raise MesographError("A mesh's vertices must be rows of three finite numbers (x, y, z in µm).")
        if faces.shape[1:] != (3,) or not len(faces) or faces.dtype.kind not in "iu":
            raise MesographError("A mesh's faces must be triangles: rows of three vertex numbers.")
        if faces.min() < 0 or faces.max() >= len(vertices):
            raise MesographError(f"A mesh's faces must name vertices from 0 to {len(vertices) - 1}.")
        object.__setattr__(self, "vertices", vertices)
        object.__setattr__(self, "faces", faces.astype(np.int64))

    @classmethod
    def hull(cls, points: np.ndarray, flat: bool = False) -> "Mesh":
        """The smallest convex surface around the (n, 3) points that are known, with its faces turned outwards.

        Points in one plane enclose nothing, and are refused unless `flat` is set.
        """
        from scipy.spatial import ConvexHull, QhullError

        points = points[np.isfinite(points).all(axis=1)]
        try:
            hull = ConvexHull(points - points[:1], qhull_options="QJ" if flat else None)
        except (QhullError, ValueError) as error:
            raise MesographError("An envelope needs four or more synapses that do not lie in one plane.") from error
        a, b, c = points[hull.simplices.T]
        inward = (np.cross(b - a, c - a) * hull.equations[:, :3]).sum(axis=1) < 0
        corners, faces = np.unique(
            np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices), return_inverse=True
        )
        return cls(points[corners], faces.reshape(-1, 3))

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices):,} vertices, {len(self.faces):,} faces)"

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        return self.vertices.min(axis=0) - self._tolerance, self.vertices.max(axis=0) + self._tolerance

    def contains(self, points: np.ndarray) -> np.ndarray:
        from mesograph.schema._rays import inside

        points = np.ascontiguousarray(points, dtype=np.float64)
        return inside(points, self._triangles, *self._columns, *self.bounds, self._tolerance)

    @cached_property
    def _tolerance(self) -> float:
        # Few points lie exactly on a slanted face, so the boundary is as thick as rounding makes it.
        return 1e-13 * float(np.abs(self.vertices).max())

    @cached_property
    def _triangles(self) -> np.ndarray:
        """(triangles, 3 corners, 3) of the closed surface."""
        vertices, merged = np.unique(self.vertices, axis=0, return_inverse=True)
        faces = merged[self.faces]
        surface, lids = vertices[faces], _lids(vertices, faces)
        if _area(lids) > LARGEST_HOLES * _area(surface):
            raise MesographError("This mesh is an open surface, so it has no inside. Close its holes in a mesh editor.")
        return np.concatenate([surface, lids])

    @cached_property
    def _columns(self) -> tuple[int, np.ndarray, np.ndarray]:
        from mesograph.schema._rays import columns

        return columns(self._triangles, *self.bounds, self._tolerance)


def _area(triangles: np.ndarray) -> float:
    a, b, c = triangles.transpose(1, 0, 2)
    return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2)


def _lids(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Triangles that join the rim of each hole to its middle."""
    edges = np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    keys, uses = np.unique(edges[edges[:, 0] != edges[:, 1]] @ [len(vertices), 1], return_counts=True)
    a, b = np.divmod(keys[uses % 2 == 1], len(vertices))
    if not len(a):
        return np.empty((0, 3, 3))
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, holes = connected_components(coo_array((np.ones(len(a)), (a, b)), (len(vertices),) * 2), directed=False)
    sums = np.zeros((count, 3))
    np.add.at(sums, holes[a], (vertices[a] + vertices[b]) / 2)
    middles = sums[holes[a]] / np.bincount(holes[a])[holes[a], None]
    return np.stack([vertices[a], vertices[b], middles], axis=1)
