"""A model's domains in the tissue."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from mesograph.schema.circuit import XYZ, Circuit
from mesograph.schema.errors import MesographError
from mesograph.schema.skeleton import Skeleton
from mesograph.viz import STABLE, camera, palette
from mesograph.viz.anatomy import add_envelope
from mesograph.viz.layers import Key, Paint
from mesograph.viz.scene import Scene, counted
from mesograph.viz.skeletons import add_skeletons, owners
from mesograph.viz.sources import anchors, source_rows, tied_rows

CUT_EDGES, CURVE_POINTS, NAMED_MEMBERS, MOST_ENVELOPES = 60, 17, 30, 48
MOST_OVERLAP = 4
RARE = 0.25


class Unplaced(MesographError):
    """Nothing in the domains has a position."""


def domain_scene(
    circuit: Circuit,
    members: pd.DataFrame,
    skeletons: Sequence[Skeleton] = (),
    scores: pd.Series | None = None,
    by: str | None = None,
    envelopes: bool | None = None,
    min_stability: float = STABLE,
) -> Scene:
    """Domains with their synapses, skeletons and cut-sets. A synapse has the colour of the domain that receives it.

    `members` has a row a source: `source`, `domain` and `filter` (-1 for none), the ties and position of a
    `Recording.sources` table, and perhaps `stability`. `scores` is each domain's skill. Colours go `by` domain or
    filter: by default by domain, unless those outnumber the palette and share filters. By default convex `envelopes`
    are drawn where the domains are few and lie apart.
    """
    if by not in (None, "domain", "filter"):
        raise MesographError(f"Domains are coloured by domain or filter, not by {by!r}.")
    picture = _Picture(circuit, _by_majority(members), by, min_stability)
    picture.write_notes(scores)
    picture.draw_synapses()
    if (picture.lies_apart() and picture.overlap() < MOST_OVERLAP) if envelopes is None else envelopes:
        picture.draw_envelopes()
    picture.draw_skeletons(skeletons)
    picture.draw_cut_edges()
    picture.draw_sources()
    if not picture.scene.layers:
        raise Unplaced("Nothing in these domains has a position. Load synapses with x, y and z, or skeletons.")
    picture.turn()
    return picture.scene


def colouring(members: pd.DataFrame) -> str:
    """What colours stand for by default: `domain`, or `filter` where domains outnumber the palette and share them."""
    domains, filters = members.loc[members["domain"] >= 0, ["domain", "filter"]].nunique()
    return "filter" if domains > max(len(palette.PALETTE), filters) and filters > 1 else "domain"


def _by_majority(members: pd.DataFrame) -> pd.DataFrame:
    """Order the rows so that the first for each neuron has the domain that most animals give it."""
    members = members.reindex(columns=members.columns.union(["neuron", "filter", "stability", *XYZ], sort=False))
    members["filter"] = members["filter"].fillna(-1).astype(int)
    votes = members.groupby(["neuron", "domain"], sort=False)["domain"].transform("size").fillna(0)
    order = np.argsort(-(votes * (members["domain"] >= 0)).to_numpy(), kind="stable")
    return members.iloc[order].reset_index(drop=True)


class _Picture:
    """`paint` and `part` have a row a member, and a last row, which -1 selects, for what belongs to none.

    For each synapse, `pre` and `post` are rows of the members, and `sender` and `receiver` are parts.
    """

    def __init__(self, circuit: Circuit, members: pd.DataFrame, by: str | None, min_stability: float) -> None:
        self.circuit, self.members = circuit, members
        self.xyz, self.anchors = circuit.synapses[XYZ].to_numpy(dtype=np.float64), anchors(circuit)
        domain = members["domain"].to_numpy()
        self.domains = np.unique(domain[domain >= 0])
        self.part = np.r_[np.where(domain >= 0, np.searchsorted(self.domains, domain), -1), -1]
        self.pre, self.post = (source_rows(circuit, members, end) for end in ("pre", "post"))
        self.sender, self.receiver = self.part[self.pre], self.part[self.post]
        self.cut = self.sender != self.receiver
        self.inside = ~self.cut & (self.sender >= 0)
        self.received = np.flatnonzero((self.receiver >= 0) & np.isfinite(self.xyz[:, 0]))
        self.scene = Scene(
            "Domains",
            f"{counted(len(self.domains), 'domain')}, with {counted(self.inside.sum(), 'synapse')} inside them "
            f"and {self.cut.sum():,} in their cut-sets",
        )
        self.paint = self._paint(by or colouring(members), min_stability)

    def _paint(self, by: str, min_stability: float) -> Paint:
        members, assigned = self.members, self.members["domain"] >= 0
        labels = members[by].where(assigned, -1)
        unit = "source" if by == "domain" else "domain"
        sizes = members.groupby(labels)[unit].agg("size" if by == "domain" else "nunique")
        names = {label: f"{by} {label} ({counted(size, unit)})" for label, size in sizes.items()}
        unstable = assigned & (members["stability"].astype(float) < min_stability)
        names[-1] = "unstable, or in no domain" if unstable.any() else "in no domain"
        if unstable.any():
            self.scene.caption += (
                f". {unstable.sum():,} of their {assigned.sum():,} sources are grey: stability below {min_stability:g}"
            )
        strangers = np.full(int((self.receiver < 0).any()), -1)  # cells that are no member need a legend too
        paint = self.scene.by_label(np.r_[labels.mask(unstable, -1), strangers], names=names, numbered=True)
        self.scene.legend.append(Key(""))
        return Paint(paint.table, np.r_[paint.index[: len(members)], len(paint.table) - 1])

    def write_notes(self, scores: pd.Series | None) -> None:
        gaps = self.cut & self.circuit.electrical
        receivers = np.r_[self.receiver[self.cut], self.sender[gaps]]
        senders = np.r_[self.sender[self.cut], self.receiver[gaps]]
        inner, inputs, outputs = (
            np.bincount(parts + 1, minlength=len(self.domains) + 1)[1:]
            for parts in (self.sender[self.inside], receivers, senders)
        )
        for part, (domain, rows) in enumerate(self.members[self.members["domain"] >= 0].groupby("domain")):
            names, kind = rows["source"].unique(), rows["filter"].iloc[0]
            more = f" and {len(names) - NAMED_MEMBERS:,} more" if len(names) > NAMED_MEMBERS else ""
            lines = [
                f"Domain {domain}" + (f", filter {kind}" if kind >= 0 else ""),
                *([f"Skill {scores[domain]:.3f}"] if scores is not None and domain in scores else []),
                f"{counted(inner[part], 'synapse')} inside",
                f"Interface: {counted(inputs[part], 'input')}, {counted(outputs[part], 'output')}",
                textwrap.fill(f"Members: {', '.join(map(str, names[:NAMED_MEMBERS]))}{more}", 44),
            ]
            self.scene.notes.append("\n".join(lines))

    def draw_synapses(self) -> None:
        """Cut-set synapses are black where they are the exception. Learned domains receive little else."""
        size = 0.72 * Scene.point_size(len(self.xyz))
        part = np.where(self.receiver >= 0, self.receiver, self.sender)
        black = self.cut & (self.cut.sum() < RARE * self.inside.sum())
        rows = (part >= 0) & ~black
        self.scene.points(
            self.xyz[rows], self.paint[self.post[rows]], "synapse, by receiving cell", size, part=part[rows]
        )
        self.scene.points(self.xyz[black], palette.INK, "cut-set synapse", 1.2 * size, part=part[black])
        self.scene.points(self.xyz[part < 0], palette.PALE, "synapse of no domain", size)

    def lies_apart(self) -> bool:
        """Whether the domains are few, and explain most of the variance in the positions of what they receive."""
        places = pd.DataFrame(self.xyz[self.received])
        within = places - places.groupby(self.receiver[self.received]).transform("mean")
        return len(self.domains) <= MOST_ENVELOPES and within.var().sum() < places.var().sum() / 2

    def overlap(self) -> float:
        """How many domains' boxes hold a typical place. A few long axons can stretch each over the whole tissue."""
        places = pd.DataFrame(self.xyz[self.received])
        domains = places.groupby(self.receiver[self.received])
        return ((domains.max() - domains.min()) / (places.max() - places.min())).prod(axis=1).sum()

    def draw_envelopes(self) -> None:
        layers = len(self.scene.layers)
        for part, rows in pd.Series(self.received).groupby(self.receiver[self.received]):
            shade = np.bincount(self.paint.index[self.part == part]).argmax()
            add_envelope(self.scene, self.xyz[rows], palette.text(self.paint.table[shade]), opacity=0.07, part=part)
        if len(self.scene.layers) > layers:
            self.scene.legend.append(Key("convex envelope", (palette.PALE,), "surface"))

    def draw_skeletons(self, skeletons: Sequence[Skeleton]) -> None:
        if not skeletons:
            return
        member = tied_rows(self.members, "neuron", [skeleton.neuron for skeleton in skeletons])[owners(skeletons)]
        pieces = [np.full(len(one.node), -1) if one.compartment is None else one.compartment for one in skeletons]
        closer = tied_rows(self.members, "compartment", np.concatenate(pieces))
        member = np.where(closer >= 0, closer, member)
        add_skeletons(self.scene, skeletons, self.paint[member], self.part[member], label="skeleton", opacity=0.35)

    def draw_cut_edges(self) -> None:
        """Curves from one neuron to another, bent towards their synapses.

        The strongest connection between each two domains goes first, so that as many interfaces show as can.
        """
        pre, post = self.circuit.ends
        ends = {"pre": pre, "post": post, "sender": self.sender, "receiver": self.receiver}
        pairs = pd.DataFrame(self.xyz, columns=XYZ).assign(**ends)[self.cut].groupby(list(ends))
        edges = pairs.mean().assign(size=pairs.size()).reset_index().sort_values("size", ascending=False, kind="stable")
        edges = edges.iloc[np.argsort(edges.groupby(["sender", "receiver"]).cumcount(), kind="stable")[:CUT_EDGES]]
        start, end, middle = self.anchors[edges["pre"]], self.anchors[edges["post"]], edges[XYZ].to_numpy()
        middle = np.where(np.isnan(middle), (start + end) / 2, middle)
        t = np.linspace(0, 1, CURVE_POINTS)[:, None, None]
        curves = (1 - t) ** 2 * start + 2 * t * (1 - t) * middle + t**2 * end  # (steps, edges, 3)
        steps = np.arange((CURVE_POINTS - 1) * len(edges))
        label = "cut-set edge" + (f" ({CUT_EDGES} of {pairs.ngroups:,})" if pairs.ngroups > CUT_EDGES else "")
        part = np.where(t[..., 0] < 0.5, edges["sender"], edges["receiver"]).ravel()
        self.scene.lines(curves, np.c_[steps, steps + len(edges)], palette.INK, label, opacity=0.55, part=part)

    def draw_sources(self) -> None:
        """A source lies at its neuron's anchor, or amid its synapses if it is only part of a neuron.

        Where it was imaged is used only if there is no anatomy, since the microscope has coordinates of its own.
        """
        members = self.members
        neuron = self.circuit.neurons.index.astype(object).get_indexer(members["neuron"])
        whole = (tied_rows(members, "neuron", members["neuron"]) == members.index) & (neuron >= 0)
        xyz = np.full((len(members), 3), np.nan)
        xyz[whole] = self.anchors[neuron[whole]]
        for end in (self.pre, self.post):
            partial = np.r_[~whole, False][end]
            middles = pd.DataFrame(self.xyz[partial]).groupby(end[partial]).mean()
            xyz[middles.index] = middles
        if not self.scene.layers and np.isnan(xyz).all():
            xyz = members[XYZ].to_numpy(dtype=np.float64)
        rows = np.flatnonzero(np.isfinite(xyz[:, 0]))
        size = float(np.clip(70 / max(len(rows), 1) ** 0.35, 2, 13))
        self.scene.points(xyz[rows], self.paint[rows], "recorded source", size, part=self.part[rows])

    def turn(self) -> None:
        """Look from where domains, and their colours, hide each other least."""
        rows = self.received[:: 1 + len(self.received) // 10_000]
        if len(rows) and self.lies_apart():
            self.scene.axes = camera.clearest(self.xyz[rows], [self.receiver[rows], self.paint.index[self.post[rows]]])
