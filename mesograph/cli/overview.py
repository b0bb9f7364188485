"""The list of commands that `--help` prints."""

import textwrap
from collections.abc import Mapping

from mesograph.cli.arguments import Parser

GROUPS = {
    "start here": "demo example info",
    "load data": "load load-activity",
    "cut out circuits": "slsc cutset cypher",
    "learn functional modules": "train predict domains wiring-test",
    "see the results": "report render draw",
    "look into a model": "scores filters weights decode rollout ablate stimulate distill",
    "topology": "tiger tiger-map topology transmission",
    "align a recording with the connectome": "align align-recording alignment fit-mesh find-pattern",
    "infer connections and dynamics": "infer score-inference spikes map-inputs trajectory eigenmodes information-flow",
    "simulate": "simulate lattice",
    "keep the data": "export export-swc remove db",
}
WIDTH = 100


def command_list(commands: Mapping[str, Parser]) -> str:
    """Each command with its summary, the main ones first. Those in no group come last."""
    groups = {title: names.split() for title, names in GROUPS.items()}
    groups["more"] = [name for name in commands if not any(name in names for names in groups.values())]
    indent, lines = 4 + max(map(len, commands)), []
    for title, names in groups.items():
        lines += ["", f"{title}:"] if names else []
        for name in names:
            summary, lead = (commands[name].description or "").partition("\n")[0], f"  {name}".ljust(indent)
            lines += textwrap.wrap(summary, WIDTH, initial_indent=lead, subsequent_indent=" " * indent)
    return "\n".join(lines[1:])
