"""`python -m mesograph`."""

from mesograph.cli import program

raise SystemExit(program())
