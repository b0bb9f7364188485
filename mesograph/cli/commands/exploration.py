"""Asking what is there."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mesograph.cli.arguments import Args, Commands, command, names, numbers
from mesograph.cli.printing import say, show, tell
from mesograph.cli.spatial import add_filters, add_region, filters, region
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import quiet

if TYPE_CHECKING:
    from mesograph.dataset import Dataset


def register(commands: Commands) -> None:
    command(commands, "info", info)

    parser = command(commands, "slsc", slsc, table=True)
    add_region(parser)
    add_filters(parser)
    group = parser.add_argument_group("activity of the circuit's sources")
    group.add_argument("--traces", type=Path, metavar="FILE", help="write their dF/F here")
    group.add_argument("--recording", metavar="NAME", help="needed if there are several")
    group.add_argument("--window", type=numbers(2), metavar="FROM,TO", help="in seconds (default: all)")

    parser = command(commands, "cutset", cutset, table=True)
    parser.add_argument("--neurons", type=names, metavar="A,B,...")
    parser.add_argument("--compartments", type=numbers(), metavar="1,2,...")
    parser.add_argument("--model", metavar="NAME", help="a module of this model, with --domain")
    parser.add_argument("--domain", type=int, metavar="K")
    parser.add_argument("--neurites", type=Path, metavar="FILE", help="write the neurites that cross the boundary here")
    add_region(parser)
    add_filters(parser)

    parser = command(commands, "cypher", cypher, table=True)
    parser.add_argument("query", nargs="?", metavar="QUERY", help="without it, a shell opens")
    parser.add_argument("--write", action="store_true", help="allow the query to change the graph")


def info(dataset: Dataset, args: Args) -> None:
    """Count what the dataset holds, and list its recordings and results."""
    facts = dataset.info()
    lines = [f"{name:<13}{count:>12,}" for name, count in facts.items() if isinstance(count, int) and name != "format"]
    for row in facts["activity"]:
        lines.append(
            "recording {name!r}: {frames:,} frames, {sources:,} sources, {tied:,} tied to neurons".format(**row)
        )
    for row in facts["results"]:
        stale = f"; stale, as {' and '.join(row['stale'])} changed" if row["stale"] else ""
        lines.append(f"{row['kind'].lower()} {row['name']!r}: made {row['created']}{stale}")
    say(args, "\n".join(lines), **facts)


def slsc(dataset: Dataset, args: Args) -> None:
    """List the synapses in a sphere, box or mesh."""
    from mesograph.etl.export import table_path, write_table

    if (place := region(args)) is None:
        raise MesographError("Name a region: --center with --radius, --box, or --mesh.")
    if (args.window or args.recording) and not args.traces:
        raise MesographError("Add --traces FILE to say where the dF/F should go.")
    window = (args.window or (-float("inf"), float("inf"))) if args.traces and table_path(args.traces) else None
    circuit = dataset.slsc(place, recording=args.recording, window=window, **filters(args))
    if circuit.activity:
        write_table(circuit.activity.to_frame(), args.traces)
    if circuit.synapses.empty:
        spans = (f"{axis} {low:g} to {high:g}" for axis, low, high in zip("xyz", *dataset.extent().bounds, strict=True))
        tell(f"No synapse was found. The tissue spans {', '.join(spans)} µm.")
    counts = {"synapses": len(circuit.synapses), "neurons": len(circuit.neurons)}
    show(args, circuit.synapses, "{synapses:,} synapses among {neurons:,} neurons.".format(**counts), **counts)


def cutset(dataset: Dataset, args: Args) -> None:
    """List the synapses into and out of some neurons, compartments, a region or a module."""
    from mesograph.etl.export import write_table

    if (args.model is None) != (args.domain is None):
        raise MesographError("A module needs both --model and --domain.")
    module = None if args.model is None else (args.model, args.domain)
    found = dataset.cut_set(
        args.neurons, compartments=args.compartments, region=region(args), module=module, **filters(args)
    )
    if args.neurites:
        write_table(found.neurites, args.neurites)
    counts = {"inputs": len(found.inputs), "outputs": len(found.outputs), "neurites": len(found.neurites)}
    summary = "{inputs:,} inputs, {outputs:,} outputs, {neurites:,} crossing neurites.".format(**counts)
    show(args, found.synapses, summary, **counts)


def cypher(dataset: Dataset, args: Args) -> None:
    """Run a Cypher query, or open a shell. Read-only unless --write."""
    from mesograph.cli.shell import describe_changes, shell

    if args.query is None and sys.stdin.isatty():
        with quiet():
            return shell(dataset, args.write)
    table = dataset.cypher(args.query or sys.stdin.read(), write=args.write)
    return show(args, table, describe_changes(table), **table.attrs)
