"""Getting data in and out."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mesograph.cli.arguments import Args, Commands, Parser, command, numbers
from mesograph.cli.printing import say
from mesograph.cli.spatial import add_region, region

if TYPE_CHECKING:
    from mesograph.dataset import Dataset
    from mesograph.schema.report import LoadReport

_SHARED = ("unit", "voxel", "replace", "dry_run", "rejected")


def register(commands: Commands) -> None:
    _register_load(command(commands, "load", load))
    _register_activity(command(commands, "load-activity", load_activity))

    parser = command(commands, "example", example)
    parser.add_argument("name", choices=["worm"])
    parser.add_argument(
        "--from", dest="source", metavar="DIR|URL", help="a folder of the downloaded files, or a mirror"
    )
    parser.add_argument("--replace", action="store_true", help="replace the database's anatomy")

    parser = command(commands, "export", export)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--format", choices=["parquet", "feather", "csv", "csv.gz"], default="parquet")

    parser = command(commands, "export-swc", export_swc)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--domains", type=Path, metavar="FILE", help="neuron,domain; or what `domains --out` wrote")
    add_region(parser)


def _register_load(parser: Parser) -> None:
    parser.add_argument("synapses", type=Path, nargs="?", metavar="SYNAPSES", help="a table with pre,post,x,y,z")
    parser.add_argument("--neurons", type=Path, metavar="FILE", help="a table with id, and maybe type,x,y,z")
    parser.add_argument("--skeletons", type=Path, metavar="PATH", help="SWC or CATMAID files: one, a folder or a zip")
    parser.add_argument("--skeleton-unit", metavar="nm|um|X,Y,Z", help="if it differs from the synapses'")
    parser.add_argument("--add", action="store_true", help="add to the anatomy that is there")
    parser.add_argument("--replace", action="store_true", help="replace the anatomy, keeping recordings and models")
    _add_shared(parser, "positions, unless a file states it", "pre=from or neurons.id=cell")


def _register_activity(parser: Parser) -> None:
    parser.add_argument("traces", type=Path, metavar="TRACES", help="a table with time, then a column a cell")
    parser.add_argument("--name", required=True, help="of the recording")
    parser.add_argument("--signal", choices=["raw", "dff"], help="needed unless the format states it")
    parser.add_argument("--behaviour", type=Path, metavar="FILE", help="time, then a column a variable")
    parser.add_argument("--stimulus", type=Path, metavar="FILE", help="the same")
    parser.add_argument(
        "--sources", type=Path, metavar="FILE", help="source, then neuron, compartment, synapse or x,y,z"
    )
    parser.add_argument("--rate", type=float, metavar="HZ", help="frames a second, where the file has no times")
    parser.add_argument("--series", metavar="NAME", help="which series, plane or animal, where a file has several")
    parser.add_argument("--time-axis", type=int, choices=[0, 1], help="of a bare array")
    parser.add_argument(
        "--baseline",
        choices=["bleach", "percentile", "initial"],
        default="bleach",
        help="for raw signal (default: bleach)",
    )
    parser.add_argument("--window", type=float, metavar="SECONDS", help="of the baseline (default: 60)")
    parser.add_argument("--replace", action="store_true", help="replace the recording of this name")
    _add_shared(parser, "the sources' positions", "time=clock")


def _add_shared(parser: Parser, positions: str, mapping: str) -> None:
    parser.add_argument("--unit", choices=["nm", "um"], help=f"of {positions}")
    parser.add_argument("--voxel", type=numbers(), metavar="X,Y,Z", help="or else the size of a voxel, in nm")
    parser.add_argument(
        "--column",
        type=_mapping,
        action="append",
        default=[],
        metavar="OURS=THEIRS",
        help=f"use another column, as in {mapping}; may be repeated",
    )
    parser.add_argument("--dry-run", action="store_true", help="show what would load, and store nothing")
    parser.add_argument("--rejected", type=Path, metavar="FILE", help="write the rows left out here")


def _mapping(text: str) -> tuple[str, str]:
    ours, _, theirs = text.partition("=")
    if not ours or not theirs:
        raise argparse.ArgumentTypeError(f"expected our name, = and the file's name, as in pre=from, not {text!r}")
    return ours.strip(), theirs


def _given(args: Args, *names: str) -> dict[str, Any]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def _print(args: Args, report: LoadReport) -> None:
    say(args, str(report), kept=report.kept, dropped=report.dropped, notes=report.notes)


def load(dataset: Dataset, args: Args) -> None:
    """Load synapses, neurons and skeletons."""
    options = _given(args, "neurons", "skeletons", "skeleton_unit", "add", *_SHARED)
    _print(args, dataset.load(args.synapses, columns=dict(args.column), **options))


def load_activity(dataset: Dataset, args: Args) -> None:
    """Load a recording: traces, with their behaviour and stimulus."""
    tables = "name", "signal", "behaviour", "stimulus", "sources"
    options = _given(args, *tables, "rate", "series", "time_axis", "baseline", "window", *_SHARED)
    _print(args, dataset.load_activity(args.traces, columns=dict(args.column), **options))


def example(dataset: Dataset, args: Args) -> None:
    """Fetch and load published data: a worm's connectome, with four recordings."""
    from mesograph.etl.worm_files import CREDITS

    if not args.json:
        say(args, "\n".join([*CREDITS, ""]))
    report = dataset.example(args.name, args.source, args.replace)
    report.notes = [note for note in report.notes if args.json or note not in CREDITS]
    _print(args, report)


def export(dataset: Dataset, args: Args) -> None:
    """Write the anatomy and recordings as tables and SWC that `load` reads back."""
    dataset.export(args.out, args.format)
    say(args, f"Wrote {args.out}. `load {args.out}` reads it back.", out=args.out)


def export_swc(dataset: Dataset, args: Args) -> None:
    """Write a region's circuit, or everything, as SWC files and a connector table for navis."""
    place = region(args)
    count = dataset.export_swc(args.out, dataset.slsc(place) if place else None, args.domains)
    say(args, f"Wrote {count:,} skeletons and connectors.csv to {args.out}.", out=args.out, skeletons=count)
