"""The demonstration."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import mesograph
from mesograph.cli.arguments import Args, Commands, command
from mesograph.cli.printing import say, tell
from mesograph.cli.scores import score_facts, score_text

if TYPE_CHECKING:
    from mesograph.dataset import Dataset


def register(commands: Commands) -> None:
    parser = command(commands, "demo", demo)
    parser.add_argument("--out", type=Path, default="mesograph-demo", metavar="DIR", help="default: ./mesograph-demo")


def demo(_: Dataset, args: Args) -> None:
    """Run the whole job on simulated tissue.

    It has a database of its own, in DIR/db, and leaves the one that --db names alone.
    """
    with mesograph.open(args.out / "db") as dataset:
        model, files = dataset.demo(args.out, tell)
    explore = f"Explore the tissue with --db {shlex.quote(str(args.out / 'db'))}, as in `info` or `cypher`."
    lines = [
        "",
        score_text(model),
        "",
        f"Wrote {', '.join(map(str, files))}.",
        explore,
        f"Open {files[-1]} in a browser.",
    ]
    say(args, "\n".join(lines), **score_facts(model), files=files)
