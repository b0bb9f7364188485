"""Matplotlib figures in the project's style, without pyplot's global state."""

from __future__ import annotations

from functools import partial
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mesograph.viz.files import suffix_of, write
from mesograph.viz.palette import PALETTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **subplots: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as `pyplot.subplots` returns them. `size` is in inches."""
    from matplotlib.figure import Figure

    canvas: Any = Figure(size or (1 + 4 * columns, 0.6 + 3 * rows), dpi=150, layout="constrained")
    canvas._repr_png_ = partial(_encoded, canvas, "png")  # Jupyter shows only pyplot's figures by itself
    axes = canvas.subplots(rows, columns, **subplots)
    for panel in canvas.axes:
        panel.set_prop_cycle(color=PALETTE)
        for side in {"top", "right"} & set(panel.spines):
            panel.spines[side].set_visible(False)
    return canvas, axes


def save_figure(canvas: Figure, path: str | Path) -> Path:
    """Write a figure as PNG, SVG or PDF, by suffix. Text with `$` in it is drawn as it stands."""
    return write(path, _encoded(canvas, suffix_of(path, (".png", ".svg", ".pdf"))[1:]))


def _encoded(canvas: Figure, format: str) -> bytes:
    from matplotlib.text import Text

    # Matplotlib's own formulas, such as the powers of ten on a log axis, all use \mathdefault.
    for text in canvas.findobj(Text):
        if "$" in text.get_text() and r"\mathdefault" not in text.get_text():
            text.set_parse_math(False)
    content = BytesIO()
    canvas.savefig(content, format=format)
    return content.getvalue()
