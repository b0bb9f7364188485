"""How many functions the sketches show: start from too many, and merge those whose sources cannot be told apart."""

from dataclasses import dataclass
from itertools import combinations, cycle, islice

import torch
from torch import Tensor

from mesograph.gnn.functions import Functions, Match, Rows, Variety
from mesograph.gnn.sketches import Sketches

SLOPES = ((1.0, 1.0, 0.0), (0.0, 0.0, 0.0), (0.3, 0.3, 1.0))
"""A search starts from each: cells take their input as it comes, adapt to it, or differ in brightness."""
BRIGHTNESS = 0.5
"""Nats a row against the last, as it lets functions of different sizes pass for each other."""
SPARE = 4
APART = 5.0
"""Two functions stay apart if their sources lie this many of their own spreads from each other. Cutting one crowd in
two gives 2.7 to 3.5."""
KEEP_NATS, KEEP_NATS_A_ROW = 20.0, 0.1
"""What a function must save besides, so that a few odd sources do not get one."""
GAP, CROWD = 8.0, 6
"""Crowds with so wide a gap between them stay apart even where their functions are much alike."""
TRIALS, CLEAR = 4, 0.5
"""How many pairs are tried together, and the need below which no other is."""


@dataclass
class Mixture:
    """Functions, and how well each fits each of the rows that they were learned from."""

    rows: Rows
    functions: Functions
    match: Match

    @classmethod
    def of(cls, sketches: Sketches, most: int, seed: int, effort: float = 1.0) -> "Mixture":
        """At most `most` functions: the best of some searches, whose number `effort` scales."""
        generator, found = torch.Generator().manual_seed(seed), []
        for slope in islice(cycle(SLOPES), max(1, round(effort * len(SLOPES)))):
            rows = Rows.of(sketches, Variety.initial(sketches, slope))
            seeds = _seeds(rows, most + SPARE, generator)
            found.append(mixture := cls(rows, seeds, rows.match(seeds)))
            mixture.settle(5)
            while len(mixture.functions) > 1 and mixture.merge(forced=len(mixture.functions) > most):
                mixture.settle(1)
            mixture.settle(2)
        return min(found, key=cls.nats)

    def matched(self, sketches: Sketches) -> Match:
        """The functions' fit to any sketches."""
        return Rows.of(sketches, self.rows.variety).match(self.functions, 4)

    def nats(self) -> float:
        """What it costs to describe the rows so. Each function is charged less than a merger would demand of it."""
        rows, count = len(self.rows), len(self.functions)
        charge = count * self._keep() + rows * APART**2 / 8 * sum(1 / k for k in range(1, count + 1))
        freedom = self.rows.freedom(self.functions, self.match.best()) + BRIGHTNESS * rows * self.rows.variety.slope[2]
        return float(self.match.nats.amin((1, 2)).sum() + freedom + charge)

    def settle(self, rounds: int) -> None:
        """Expectation-maximisation, with each row dealt to its best function. One that gets no row goes."""
        for _ in range(rounds):
            dealt = self.match.best()
            self.rows = Rows.of(self.rows.sketches, self.rows.varied(self.functions, dealt))
            self.functions = self.rows.refit(self.functions, dealt)[dealt.function.unique()]
            self.match = self.rows.match(self.functions)

    def merge(self, forced: bool) -> bool:
        """Take out a function whose sources the others can take as they are, or else join two. Returns whether."""
        nats, places = self.match.nats.amin(2), torch.arange(len(self.functions))
        members, margin = (nats.argmin(1) == places[:, None]).float(), nats - nats.amin(1, keepdim=True)
        needs = members @ margin.kthvalue(2, 1).values / (self._keep() + APART**2 / 5 * members.sum(1))
        least, fewer = float(needs.min()), self.functions[places != needs.argmin()]
        loss = (members @ margin / members.sum(1, keepdim=True).clamp(min=1)).tolist()  # of one's rows under another
        pairs = [(a, b) if loss[a][b] > loss[b][a] else (b, a) for a, b in combinations(places.tolist(), 2)]
        for kept, gone in sorted(pairs, key=lambda pair: loss[pair[1]][pair[0]])[:TRIALS]:
            if least < CLEAR:
                break
            need, joined = self._joined(kept, gone)
            if need < least:
                least, fewer = need, Functions.joined([self.functions[(places != kept) & (places != gone)], joined])
        if least < 1 or forced:
            self.functions, self.match = fewer, self.rows.match(fewer)
        return least < 1 or forced

    def _keep(self) -> float:
        return KEEP_NATS + KEEP_NATS_A_ROW * len(self.rows)

    def _joined(self, kept: int, gone: int) -> tuple[float, Functions]:
        """One function for the rows of two, and the need for two: the nats that it adds, over those that it may."""
        before, which = self.match.nats.amin(2).min(1)
        both = (which == kept) | (which == gone)
        rows, function = self.rows[both], self.functions[[kept]]
        match = rows.match(function)
        for _ in range(3):
            function = rows.refit(function, match.best())
            match = rows.match(function)
        lead = self.match.nats[:, gone].amin(1) - self.match.nats[:, kept].amin(1)
        one, other = lead[which == kept], lead[which == gone]
        allowed = self._keep() + APART**2 / 2 * len(one) * len(other) / len(rows)
        need = float(match.nats.amin((1, 2)).sum() - before[both].sum()) / allowed
        if min(len(one), len(other)) >= CROWD:
            scatter = torch.cat([one - one.mean(), other - other.mean()]).square().mean() + 1e-6
            need *= max(1, float((one.mean() - other.mean()) ** 2 / scatter) / GAP**2)
        return need, function


def _seeds(rows: Rows, count: int, generator: torch.Generator) -> Functions:
    """Each is the function of one row that the earlier ones fit badly."""
    seeds, nats = [], _least(rows, Functions.blank())
    for _ in range(min(count, len(rows))):
        seeds.append(rows[torch.multinomial(nats.clamp(min=1e-3).square(), 1, generator=generator)].function())
        nats = nats.minimum(_least(rows, seeds[-1]))
    return Functions.joined(seeds)


def _least(rows: Rows, functions: Functions) -> Tensor:
    return rows.match(functions, 2).nats.amin((1, 2))
