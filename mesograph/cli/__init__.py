"""Argument parsing and printing."""

import argparse
import atexit
import gc
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

import mesograph
from mesograph.cli import commands
from mesograph.cli.arguments import Args, Parser
from mesograph.cli.overview import command_list
from mesograph.schema.errors import MesographError
from mesograph.schema.progress import stage


def parser() -> Parser:
    """The whole command line. Each module in `commands` adds its own."""
    root = Parser(
        prog="mesograph",
        usage="mesograph [--db DIR|URI] COMMAND ...",
        description="Functional connectomics on Neo4j. Lengths are in µm. `COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    root.add_argument("--version", action="version", version=mesograph.__version__)
    root.add_argument(
        "--db",
        default="mesograph-db",
        metavar="DIR|URI",
        help="a local database folder (default: ./mesograph-db), or your own server with NEO4J_PASSWORD set",
    )
    choices = root.add_subparsers(prog="mesograph", metavar="COMMAND", required=True, help=argparse.SUPPRESS)
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(choices)
    root.epilog = f"{command_list(choices.choices)}\n\nIn a checkout, `python manage.py test` runs the tests."
    return root


def program() -> int:
    """`main` for a process of its own."""
    # pandas and torch make a million lasting objects. The collector would search through them again and again, and
    # Python would take half a second to free them at the end, so the last exit handler to run leaves at once.
    gc.set_threshold(50_000)
    status: list[int] = []
    atexit.register(_leave, status)
    status.append(main())
    return status[0]


def _leave(status: list[int]) -> None:
    if status:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status[0])


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = parser().parse_args((sys.argv[1:] if arguments is None else arguments) or ["--help"])
    try:
        with stage("Working", vague=True):
            _run(args)
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (MesographError, OSError) as error:
        return _fail(str(error))
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    return 0


def _run(args: Args) -> None:
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    from mesograph.etl.export import table_path

    if args.writes_table and args.out:
        table_path(args.out)
    with mesograph.open(args.db) as dataset:
        args.run(dataset, args)


def _fail(message: str, status: int = 1) -> int:
    print(f"mesograph: {message}", file=sys.stderr)
    return status
