"""Training functional modules, and using them."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from mesograph.cli.arguments import Args, Commands, Parser, command, names, numbers
from mesograph.cli.printing import as_text, say, show
from mesograph.cli.scores import score_facts, score_text

if TYPE_CHECKING:
    from mesograph.dataset import Dataset

CAVEAT = "These are properties of the model, not measurements of the tissue."


def register(commands: Commands) -> None:
    _train_options(_named(command(commands, "train", train)))
    _named(command(commands, "scores", scores, table=True))

    parser = _on_recording(command(commands, "predict", predict, table=True))
    parser.add_argument("--horizon", type=int, metavar="H", help="in frames (default: the model's)")
    _device(parser)

    _on_recording(command(commands, "decode", decode, table=True))
    _named(command(commands, "domains", domains, table=True))
    _named(command(commands, "weights", weights, table=True))

    parser = _named(command(commands, "filters", filters, table=True))
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw their curves as .png, .svg or .pdf")

    parser = _named(command(commands, "distill", distill, table=True))
    parser.add_argument("--into", metavar="NEW", help="the smaller model's name (default: NAME-small)")
    parser.add_argument("--size", type=float, default=0.25, help="the share of parameters to keep (default: 0.25)")
    _run_options(parser)

    parser = _on_recording(command(commands, "rollout", rollout, table=True))
    parser.add_argument("--start", type=float, metavar="SECONDS", help="default: where the test frames begin")
    parser.add_argument("--frames", type=int, default=100, help="default: 100")
    parser.add_argument("--behaviour", type=Path, metavar="FILE", help="write the decoded behaviour here")

    parser = _on_recording(command(commands, "ablate", ablate, table=True))
    parser.add_argument("--silence", type=int, action="append", default=[], metavar="DOMAIN", help="hold it at rest")
    parser.add_argument("--cut", type=_pair, action="append", default=[], metavar="FROM,TO", help="cut this interface")
    parser.add_argument("--frames", type=int, default=20, help="the length of a trial (default: 20)")

    parser = _on_recording(command(commands, "stimulate", stimulate, table=True))
    parser.add_argument("--neurons", type=names, metavar="A,B,...", help="default: every recorded one")
    parser.add_argument("--frames", type=int, default=10, help="the length of a trial (default: 10)")
    parser.add_argument("--against", type=Path, metavar="FILE", help="measured stimulated,responder,dff,q to score on")


def _pair(text: str) -> tuple[int, int]:
    sender, receiver = numbers(2)(text)
    if not (sender.is_integer() and receiver.is_integer()):
        raise argparse.ArgumentTypeError(f"expected the numbers of two domains, not {text!r}")
    return int(sender), int(receiver)


def _named(parser: Parser) -> Parser:
    parser.add_argument("name", metavar="NAME", help="the model's name")
    return parser


def _on_recording(parser: Parser) -> Parser:
    _named(parser).add_argument("--recording", metavar="N", help="needed if the model has several")
    return parser


def _device(parser: Parser) -> None:
    parser.add_argument("--device", default="auto", help="auto (CUDA if there is one), cpu, cuda or cuda:N")


def _run_options(parser: Parser) -> None:
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0, help="scales the number of training steps (default: 1)")
    parser.add_argument("--replace", action="store_true", help="overwrite a model of that name")
    _device(parser)


def _train_options(parser: Parser) -> None:
    parser.add_argument("--recording", action="append", metavar="N", help="repeat for several animals (default: all)")
    parser.add_argument("--horizon", type=int, metavar="H", help="frames ahead (default: 4)")
    parser.add_argument("--domains", choices=["fixed", "learned"], help="default: learned")
    parser.add_argument(
        "--tiger", metavar="MAP", help="a stored TIGER map, to inform the assignment or to partition by"
    )
    _run_options(parser)
    fixed = parser.add_argument_group("fixed domains")
    sources = "leiden (default), tiger, roi, a column of the neurons, or a table of neuron,domain"
    fixed.add_argument("--partition", metavar="WORD|FILE", help=sources)
    learned = parser.add_argument_group("learned domains")
    learned.add_argument("--filters", type=int, default=8, metavar="K", help="the most that remain (default: 8)")
    learned.add_argument(
        "--radii", type=numbers(), default=(), metavar="R,...", help="default: 1/2, 1/4, 1/8 the tissue"
    )
    learned.add_argument("--overlap", action="store_true", help="let a source lie in several domains")
    learned.add_argument("--state", metavar="COLUMN", help="let the assignment vary with this behaviour")
    learned.add_argument("--basis", metavar="MODEL", help="keep this model's filters and fit only the interfaces")
    learned.add_argument("--repeats", type=int, default=1, help="further seeds that measure stability (default: 1)")


def train(dataset: Dataset, args: Args) -> None:
    """Train functional modules, store them, and score them beside the baselines."""
    options = ["horizon", "domains", "partition", "filters", "radii", "overlap", "state", "basis", "repeats"]
    options += ["tiger", "effort", "seed", "device", "replace"]
    model = dataset.train(args.name, args.recording, **{name: getattr(args, name) for name in options})
    if os.environ.get("RANK", "0") == "0":  # under torchrun, the first process speaks
        say(args, score_text(model), **score_facts(model))


def scores(dataset: Dataset, args: Args) -> None:
    """Show a stored model's scores beside the baselines."""
    model = dataset.model(args.name)
    return show(args, model.scores) if args.out else say(args, score_text(model, in_full=True), **score_facts(model))


def predict(dataset: Dataset, args: Args) -> None:
    """Forecast a recording. Row t comes from the frames up to t - H."""
    show(args, dataset.predict(args.name, args.recording, args.horizon, args.device))


def decode(dataset: Dataset, args: Args) -> None:
    """Decode behaviour from a recording's activity."""
    show(args, dataset.decode(args.name, args.recording))


def domains(dataset: Dataset, args: Args) -> None:
    """List each source's domain and filter."""
    show(args, dataset.domains(args.name))


def weights(dataset: Dataset, args: Args) -> None:
    """List a model's learned connection weights."""
    show(args, dataset.weights(args.name), CAVEAT)


def filters(dataset: Dataset, args: Args) -> None:
    """List a model's filters: what is left of their architecture, and who uses them."""
    if args.plot:
        from mesograph.viz.figures import save_figure

        save_figure(dataset.plot_filters(args.name), args.plot)
    show(args, dataset.model(args.name, check=not args.plot).filters)


def distill(dataset: Dataset, args: Args) -> None:
    """Store a smaller version of a model, and show size against skill."""
    options = {name: getattr(args, name) for name in ("size", "effort", "seed", "device", "replace")}
    table = dataset.distill(args.name, args.into, **options)
    show(args, table.round(4), "Parameters are those of the modules. Gain is over the model with its modules off.")


def rollout(dataset: Dataset, args: Args) -> None:
    """Let a model run freely on the recorded stimulus."""
    from mesograph.etl.export import table_path, write_table

    if args.behaviour:
        table_path(args.behaviour)
    run = dataset.rollout(args.name, args.recording, args.start, args.frames)
    if args.behaviour:
        write_table(run.behaviour.set_axis(run.time).rename_axis("time").reset_index(), args.behaviour)
    show(args, run.to_frame())


def ablate(dataset: Dataset, args: Args) -> None:
    """Silence a model's domain or cut an interface, and show the change in activity and behaviour."""
    found = dataset.ablate(args.name, args.recording, silence=args.silence, cut=args.cut, frames=args.frames)
    behaviour = f"\nChange in behaviour:\n{as_text(found.behaviour.round(4))}\n" if len(found.behaviour) else ""
    table = found.activity if args.out else found.domains.sort_values("rms", ascending=False).round(4)
    show(args, table, f"{CAVEAT}\n{behaviour}\nChange in dF/F:", behaviour=found.behaviour, note=CAVEAT)


def stimulate(dataset: Dataset, args: Args) -> None:
    """Predict how recorded neurons respond when one is raised, and score that against measurements."""
    found = dataset.stimulate(args.name, args.recording, neurons=args.neurons, frames=args.frames, against=args.against)
    if found.scores is None:
        show(args, found.responses, CAVEAT, note=CAVEAT)
    elif args.out:
        show(args, found.responses, f"{CAVEAT}\n{as_text(found.scores.round(3))}", scores=found.scores, note=CAVEAT)
    else:
        show(args, found.scores.round(3), CAVEAT, note=CAVEAT)
