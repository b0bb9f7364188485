"""Every feature, as a whole command and as a Python call: `python -m benchmarks.features small|large [FEATURE...]`.

The commands run first, on one database, and then the calls on another. Each call starts with its libraries imported
and with a new connection, so that neither side has cached any tissue.
"""

import argparse
import os
import pkgutil
import shlex
import time
from contextlib import chdir, redirect_stderr, suppress
from importlib import import_module
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import mesograph
from benchmarks import DATA
from benchmarks.feature_list import FEATURES, SIZES
from benchmarks.grown_tissue import side, write_tissue
from benchmarks.terminal import watch


def command(name: str, values: dict, interrupt: float | None) -> str:
    line = FEATURES[name][0].format(**values, out=mkdtemp(dir="."))
    run = watch(["--db", _database(name, "commands"), *shlex.split(line)], interrupt)
    columns = f"{run.seconds:8.2f}{run.cpu:8.2f}{run.silence:8.2f}{run.gigabytes:8.2f}"
    if run.stopping is not None:
        clean = run.status == 130 and "Traceback" not in run.messages
        return f"{columns}  stopped in {run.stopping:.2f} s" + ("" if clean else f", badly: {run.messages[-300:]}")
    return columns + (f"  failed: {run.messages[-300:]}" if run.status else "")


def call(name: str, values: dict) -> str:
    code = FEATURES[name][1].format(**values, out=mkdtemp(dir="."))
    with mesograph.open(_database(name, "calls")) as brain, redirect_stderr(StringIO()):
        names = {"mg": mesograph, "brain": brain, "sphere": mesograph.Sphere((0, 0, 0), values["radius"])}
        exec("from mesograph.etl.formats.meshes import read_mesh", names)
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            exec(code, names)
        except mesograph.MesographError as error:
            return f"  failed: {error}"
        return f"{time.perf_counter() - wall:8.2f}{time.process_time() - cpu:8.2f}"


def _database(name: str, side: str) -> str:
    return f"{side}-eye" if name.startswith("lattice") else side


def _import_everything() -> None:
    for module in pkgutil.walk_packages(mesograph.__path__, "mesograph."):
        if not module.name.endswith(("__main__", "child", "watchdog")):
            with suppress(ImportError):
                import_module(module.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=SIZES)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the files and databases here, for another run")
    parser.add_argument("--only", choices=["commands", "calls"])
    parser.add_argument("--interrupt", type=float, metavar="SECONDS", help="press Ctrl-C this long into each command")
    args = parser.parse_args()
    size, names = SIZES[args.size], args.features or list(FEATURES)
    values = size | {"radius": round(side(size["synapses"]) / 4), "filters": DATA / "lattice/fib25-fib19_v2.2.json"}
    os.environ["PYTHONPATH"] = str(Path(mesograph.__file__).parents[1])
    with TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        if not (folder / "swc").exists():
            write_tissue(folder, *(size[count] for count in ("neurons", "synapses", "sources", "frames")))
        with chdir(folder):
            try:
                _run(args, names, values)
            finally:
                for database in [] if args.keep else [*folder.glob("commands*"), *folder.glob("calls*")]:
                    mesograph.open(database).stop()


def _run(args: argparse.Namespace, names: list[str], values: dict) -> None:
    if args.only != "calls":
        print(f"{'command':24}{'s':>8}{'CPU s':>8}{'silent':>8}{'GB':>8}")
        for name in names:
            print(f"{name:24}{command(name, values, args.interrupt)}", flush=True)
    if args.only != "commands":
        _import_everything()
        print(f"{'call':24}{'s':>8}{'CPU s':>8}")
        for name in (name for name in names if FEATURES[name][1]):
            print(f"{name:24}{call(name, values)}", flush=True)


if __name__ == "__main__":
    main()
