"""Run each as `python -m benchmarks.NAME` from the checkout. Their figures are in docs/figures.md."""

from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
"""Published data, which is not part of the project."""
