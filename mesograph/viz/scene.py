"""A 3D picture with a title, a legend and a scale bar."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesograph.schema.circuit import XYZ
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import quiet, stage
from mesograph.viz import camera, opengl, palette, voxels
from mesograph.viz.files import suffix_of, unused, write
from mesograph.viz.layers import Key, Kind, Layer, Paint

if TYPE_CHECKING:
    import pyvista

FORMATS = (".png", ".html", ".gif", ".vtp", ".vtk")
LEGEND_LABELS = len(palette.PALETTE)
SHADES = 255


def counted(number: int, thing: str) -> str:
    """For captions: "1 neuron", "1,200 neurons"."""
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


@dataclass(eq=False, repr=False)
class Scene:
    """Points, lines and surfaces in µm.

    A colour is `#rrggbb`, or a `Paint` from `by_label` or `by_value`. Points with no position are left out.

        scene = Scene("Synapses by type")
        scene.points(xyz, scene.by_label(types))
        scene.links(start, end, palette.GREY, "matches")
        scene.save("types.png")

    `frames` names the steps of an animation, and `frame` is the one that a still picture shows. A click on a point
    shows the text in `notes` that its `part` numbers.
    """

    title: str = ""
    caption: str = ""
    layers: list[Layer] = field(default_factory=list)
    legend: list[Key] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)
    frame: int = 0
    axes: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"Scene({self.title!r}, {len(self.layers)} layers)"

    def by_label(
        self, labels: ArrayLike, heading: str = "", names: Mapping[Any, str] | None = None, numbered: bool = False
    ) -> Paint:
        """Colours for categories, with their legend. A label that is missing or a negative number is grey.

        Labels that are `numbered`, as small whole numbers always are, keep their colour whichever others are present.
        """
        index, found = pd.factorize(pd.Series(labels), sort=True)
        numbered = pd.api.types.is_integer_dtype(found) and (numbered or found.max() < LEGEND_LABELS)
        none = np.asarray(found < 0) if pd.api.types.is_numeric_dtype(found) else np.zeros(len(found), dtype=bool)
        numbers = found if numbered else np.where(none, -1, np.cumsum(~none) - 1)
        colours = [palette.colour(number) for number in numbers]
        names = names or {}
        keys = [Key(str(names.get(found[row], found[row])), (colours[row],)) for row in np.flatnonzero(~none)]
        if len(keys) > LEGEND_LABELS:
            keys[LEGEND_LABELS:] = [Key(f"and {len(keys) - LEGEND_LABELS:,} more, in the same colours")]
        if none.any() or (index < 0).any():
            keys.append(Key(names.get(-1, "none"), (palette.GREY,)))
        self.legend += [Key(heading), *keys] if heading else keys
        return Paint(palette.rgba(*colours, palette.GREY), index % (len(found) + 1))

    def by_value(
        self,
        values: ArrayLike,
        heading: str = "",
        limits: tuple[float, float] | None = None,
        colours: str = palette.SEQUENTIAL,
    ) -> Paint:
        """Colours for (points,) numbers, or (frames, points) in an animation, with their colour bar. NaN is pale."""
        values = np.asarray(values, dtype=np.float32)
        known = np.isfinite(values)
        low, high = limits or ((values[known].min(), values[known].max()) if known.any() else (0, 1))
        shades = np.clip((values - low) / ((high - low) or 1), 0, 1) * (SHADES - 1)
        levels = np.where(known, shades.round(), SHADES).astype(np.uint8)
        bar = tuple(palette.text(shade) for shade in palette.ramp(colours, 32))
        self.legend.append(Key(heading, bar, ends=(f"{low:.3g}", f"{high:.3g}")))
        table = np.r_[palette.ramp(colours, SHADES), palette.rgba(palette.PALE)]
        return Paint(table, levels) if levels.ndim == 1 else Paint(table, np.arange(levels.shape[1]), levels)

    @staticmethod
    def point_size(count: int) -> float:
        """The diameter in pixels that suits so many points."""
        return float(np.clip(45 / max(count, 1) ** 0.25, 1.5, 12))

    def points(
        self,
        xyz: ArrayLike,
        colour: str | Paint = palette.BLUE,
        label: str = "",
        size: float | None = None,
        **style: Any,
    ) -> Scene:
        """Add (n, 3) points, `size` pixels across. `style` is `opacity` and `part`, as in a `Layer`."""
        count = len(np.asarray(xyz))
        size = size or self.point_size(count)
        return self._add("points", xyz, np.arange(count)[:, None], colour, label, size=size, **style)

    def lines(
        self,
        xyz: ArrayLike,
        pairs: ArrayLike,
        colour: str | Paint = palette.INK,
        label: str = "",
        size: float = 1.0,
        **style: Any,
    ) -> Scene:
        """Add lines between (lines, 2) rows of `xyz`, `size` pixels wide. A `Paint` colours the points."""
        return self._add("lines", xyz, np.reshape(pairs, (-1, 2)), colour, label, size=size, **style)

    def links(
        self, start: ArrayLike, end: ArrayLike, colour: str | Paint = palette.INK, label: str = "", **style: Any
    ) -> Scene:
        """Add a line from each of (n, 3) points to its partner. A `Paint` colours the lines."""
        xyz = np.stack([np.asarray(start), np.asarray(end)], axis=1).reshape(-1, 3)
        rows = np.arange(len(xyz))
        return self.lines(xyz, rows, colour if isinstance(colour, str) else colour[rows // 2], label, **style)

    def surface(
        self,
        vertices: ArrayLike,
        triangles: ArrayLike,
        colour: str | Paint = palette.GREY,
        label: str = "",
        opacity: float = 0.3,
        **style: Any,
    ) -> Scene:
        """Add a surface of (triangles, 3) rows of `vertices`. A `Paint` colours the vertices."""
        return self._add("surface", vertices, np.reshape(triangles, (-1, 3)), colour, label, opacity=opacity, **style)

    def volume(
        self,
        xyz: ArrayLike,
        labels: ArrayLike,
        heading: str = "",
        names: Mapping[int, str] | None = None,
        across: str | None = "auto",
    ) -> Scene:
        """Add whole-number labels at (n, 3) points of a regular grid, negative where there is nothing.

        A plane cuts the volume open across the axis `x`, `y` or `z`, a frame a slice. By default that is the axis
        which faces the viewer. With None the volume is whole.
        """
        if across not in (None, "auto", *XYZ):
            raise MesographError(f"A volume is sliced across x, y or z, not {across!r}.")
        labels = np.asarray(labels)
        if not (full := labels >= 0).any():
            return self
        paint = self.by_label(labels[full], heading, names)
        table, rows = np.r_[palette.rgba(palette.CLEAR), paint.table], np.zeros(len(labels), dtype=int)
        rows[full] = paint.index + 1
        grid = voxels.Voxels.of(np.asarray(xyz, dtype=np.float64), rows)
        if across is None:
            self.layers.append(grid.whole(table))
            return self
        self.layers.append(grid.whole(palette.rgba(palette.GREY).repeat(len(table), axis=0), opacity=0.07))
        self.axes = self.camera().axes
        axis = int(np.abs(self.axes[2]).argmax()) if across == "auto" else XYZ.index(across)
        self.layers += grid.cut(table, axis, 1 if self.axes[2, axis] > 0 else -1)
        places = grid.origin[axis] + grid.spacing[axis] * np.arange(grid.labels.shape[axis])
        self.frames = [f"{XYZ[axis]} = {place:.6g} µm" for place in places]
        self.frame = int(np.median(np.nonzero(grid.labels)[axis]))
        return self

    def look(self, towards: Sequence[float], up: Sequence[float] = (0, 0, 1)) -> Scene:
        """See the scene from the direction `towards`. By default its widest face is shown."""
        if not np.cross(towards, up).any():
            raise MesographError(f"Cannot look from {towards} with {up} upwards. Give two different directions.")
        self.axes = camera.facing(towards, up)
        return self

    def camera(self) -> camera.Camera:
        """The view that holds everything."""
        return camera.frame([layer.xyz for layer in self.layers], self.axes)

    def plotter(self, **options: Any) -> pyvista.Plotter:
        """The scene in a PyVista plotter of your own, made with `options`. Drawing it needs OpenGL."""
        from mesograph.viz.window import Window

        return Window(self, **options).plotter

    def html(self) -> str:
        """A page that shows the scene and needs no other file and no network."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # in Jupyter, from a downloader of PyVista's
            from mesograph.viz.page import page

        return page(self)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 600px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(self.html())}"></iframe>'

    def show(self) -> None:
        """Open a window and wait until it is closed. In Jupyter, show the scene below the cell."""
        if opengl.in_notebook():
            from IPython.display import display

            display(self)
        else:
            with quiet():
                opengl.show(self)

    def save(self, path: str | Path, size: tuple[int, int] = (1600, 1000)) -> Path:
        """Write the scene in the format of the suffix, and return the file written. `size` is in pixels.

        PNG and GIF need OpenGL. Without it the HTML page is written beside `path`, and a warning says what to install.
        """
        suffix = suffix_of(path, FORMATS)
        with stage("Drawing"):
            if suffix == ".html":
                return write(path, self.html().encode())
            if (content := opengl.draw(self, suffix, size)) is not None:
                return write(path, content)
            page = write(unused(Path(path).expanduser().with_suffix(".html")), self.html().encode())
        logging.getLogger(__name__).warning(f"Wrote {page} in place of {path}. {opengl.MISSING}")
        return page

    def _add(
        self, kind: Kind, xyz: ArrayLike, cells: np.ndarray, colour: str | Paint, label: str, **style: Any
    ) -> Scene:
        xyz = np.asarray(xyz, dtype=np.float64).reshape(-1, 3)
        paint = Paint(palette.rgba(colour), np.zeros(len(xyz), dtype=np.uint8)) if isinstance(colour, str) else colour
        if len(paint.index) != len(xyz):
            raise MesographError(f"There are {len(paint.index):,} colours for {len(xyz):,} points. Give one for each.")
        placed = np.isfinite(xyz.sum(axis=1))
        if not placed.all():
            cells = (np.cumsum(placed) - 1)[cells[placed[cells].all(axis=1)]]
            xyz, paint = xyz[placed], paint[placed]
        if style.get("part") is not None:
            style["part"] = np.broadcast_to(style["part"], placed.shape)[placed]
        if len(cells):
            self.layers.append(Layer(kind, xyz, cells, paint, **style))
            if label:
                mark = colour if isinstance(colour, str) else palette.GREY
                self.legend.append(Key(label, (mark,), kind, style["size"] if kind == "points" else Key.size))
        return self
