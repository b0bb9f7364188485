"""Functions that many sources share, and how well each fits a source's sketch.

A source may differ from its function in three settings (log input gain, threshold and log output gain) and in its
linear coefficients. How much sources differ in these is learned, so that cells which merely vary stay
together.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mesograph.gnn.sketches import HISTORY, KEPT, Sketches
from mesograph.gnn.splines import CURVED, KNOTS, VIEWS

POINTS, SPACING, REACH = 21, 0.4, 3.0
"""A function has a curve for each view, given at this many points, and then the linear coefficients."""
TABLED = len(VIEWS) * POINTS
TAIL = 8.0
"""A misfit costs a nat for every 2 at first, and TAIL times its logarithm once it is large."""
SLACK = 0.018
"""A misfit of this share of what the inputs explain counts as noise, however many frames there are."""
UNWIRED = 16.0
"""Nats that keep sources with no recorded input apart from the rest, since they say nothing of a function."""
VARIETY, LINEAR_VARIETY = (0.03, 0.5), 0.1
"""The least and most that settings may scatter, and the most that linear coefficients may."""


@dataclass(frozen=True)
class Variety:
    """How sources differ from their function. Settings follow the operating point by `slope` and scatter by `spread`.
    `linear` is the covariance of the linear coefficients, and `views` each view's usual spread over the first's."""

    spread: Tensor
    slope: Tensor
    linear: Tensor
    views: Tensor

    @classmethod
    def initial(cls, sketches: Sketches, slope: tuple[float, float, float]) -> "Variety":
        wired = torch.cat([sketches.spread[sketches.point[:, 3] > 0], torch.ones(1, len(VIEWS))])
        linear, views = 0.03**2 * torch.eye(KEPT - CURVED), (wired / wired[:, :1]).median(0).values
        return cls(torch.tensor([0.2, 0.2, 0.08]), torch.tensor(slope), linear, views)


@dataclass(frozen=True)
class Functions:
    """`values` is (functions, TABLED + linear coefficients), and `point` the mean operating point of their sources."""

    values: Tensor
    point: Tensor

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: Tensor | list[int]) -> "Functions":
        return Functions(self.values[which], self.point[which])

    @classmethod
    def blank(cls) -> "Functions":
        return cls(torch.zeros(1, TABLED + KEPT - CURVED), torch.ones(1, 4))

    @classmethod
    def joined(cls, parts: list["Functions"]) -> "Functions":
        return cls(torch.cat([each.values for each in parts]), torch.cat([each.point for each in parts]))


class Dealt(NamedTuple):
    """For each row, or each row and try: a function, the sign of its weights, (..., 3) settings, and its `trust`."""

    function: Tensor
    sign: Tensor
    settings: Tensor
    trust: Tensor


@dataclass(frozen=True)
class Match:
    """Each row tried under each function, either way up, for (rows, functions, 2) `nats`. A row counts less, by its
    trust, the worse it fits."""

    tries: Dealt
    nats: Tensor

    def best(self) -> Dealt:
        """Each row's best try, as its only one."""
        place = torch.arange(len(self.nats))[:, None], self.nats.flatten(1).argmin(1, keepdim=True)
        return Dealt(*(each[place] for each in self.tries))


@dataclass(frozen=True)
class Rows:
    """Sketches, weighed so that what `variety` allows in the linear coefficients costs little. `usual` is the misfit
    that noise alone gives each, and `latitude` the nats by which the weighing has widened its errors."""

    sketches: Sketches
    root: Tensor
    target: Tensor
    usual: Tensor
    latitude: Tensor
    variety: Variety

    @classmethod
    def of(cls, sketches: Sketches, variety: Variety) -> "Rows":
        linear, target = sketches.root[:, :, CURVED:].double(), sketches.target[..., None].double()
        own = linear[:, :, :HISTORY]
        explained = (target - own @ torch.linalg.solve(own.mT @ own + torch.eye(HISTORY), own.mT @ target)).square()
        doubt = 1 + SLACK * explained.sum(1, keepdim=True) / (2 * TAIL)
        factor = torch.linalg.cholesky(doubt * torch.eye(KEPT) + linear @ variety.linear.double() @ linear.mT).float()
        both = torch.linalg.solve_triangular(factor, torch.cat([sketches.root, target.float()], 2), upper=False)
        usual, latitude = KEPT / doubt[:, 0].float() + 5, factor.diagonal(0, 1, 2).log().sum(1)
        return cls(sketches, both[..., :-1], both[..., -1], usual, latitude, variety)

    def __len__(self) -> int:
        return len(self.root)

    def __getitem__(self, rows: Tensor) -> "Rows":
        parts = self.root[rows], self.target[rows], self.usual[rows], self.latitude[rows]
        return Rows(self.sketches[rows], *parts, self.variety)

    def match(self, functions: Functions, steps: int = 3) -> Match:
        """The best settings of every try, by Gauss-Newton steps from what the row's operating point suggests."""
        which = torch.arange(len(functions)).repeat_interleave(2).expand(len(self), -1)
        sign, spread = torch.tensor([1.0, -1]).repeat(len(self), len(functions)), self.variety.spread
        usual, least, off = functions.point[which], torch.full(sign.shape, torch.inf), torch.zeros(*sign.shape, 3)
        log_gain, best = self._expected(sign, off[..., 0], usual)[..., 0], off
        for _ in range(steps + 1):
            settings = self._expected(sign, log_gain + off[..., 0], usual) + off
            residual, slopes = self._misfit(functions, Dealt(which, sign, settings, sign))
            misfit = residual.square().sum(2) + (off / spread).square().sum(2)
            best, least = settings.where((misfit < least)[..., None], best), misfit.minimum(least)
            pull = (slopes * residual[:, :, None]).sum(3) - off / spread**2
            off = off + (self._doubt(slopes) * pull[:, :, None]).sum(3).clamp(-0.5, 0.5)
        excess = (least - self.usual) / (2 * TAIL)
        nats = TAIL * (excess.clamp(max=0) + excess.relu().log1p())
        nats += UNWIRED * (self.sketches.point[:, 3:] - usual[..., 3].round()).abs()
        nats += nn.functional.softplus(-sign * self.sketches.odds[:, None])
        return Match(Dealt(which, sign, best, 1 / (1 + excess.relu())), nats.unflatten(1, (-1, 2)))

    def function(self) -> Functions:
        """The one function that fits all these rows best as they are."""
        sign = torch.where(self.sketches.odds[:, None] < 0, -1.0, 1.0)
        return self.refit(Functions.blank(), Dealt(0 * sign.long(), sign, torch.zeros(len(self), 1, 3), sign.abs()))

    def refit(self, functions: Functions, dealt: Dealt) -> Functions:
        """The least-squares functions of the rows as they are dealt, with their settings free to follow."""
        which, sign, settings, trust = dealt
        members, slopes = (which == torch.arange(len(functions))).T, self._misfit(functions, dealt)[1][:, 0]
        shares = members * trust.T
        centres = shares @ self._point(sign, settings[..., 0])[:, 0] / (shares.sum(1, keepdim=True) + 1e-6)
        _, left, beyond = (each[:, 0, ..., None] for each in self._places(dealt))
        hats = torch.zeros(*left.shape[:3], POINTS).scatter_(3, left, 1 - beyond).scatter_(3, left + 1, beyond)
        hats = (hats[:, :, 1:] - hats[:, :, :1]) * settings[..., 2, None, None].exp()
        curved = (hats.mT @ self.root[..., :CURVED].mT.unflatten(1, (len(VIEWS), -1))).flatten(1, 2).mT
        target = self.target[:, None] + (settings - self._expected(sign, settings[..., 0], centres[which])) @ slopes
        design = torch.cat([curved, self.root[..., CURVED:], target.mT], 2) * trust.sqrt()[..., None]
        followed = torch.linalg.cholesky(self._doubt(slopes.double())).float().mT @ slopes @ design
        gram = torch.stack([_products(design[own]) - _products(followed[own]) for own in members])
        penalty = _roughness() + 1e-5 * gram.diagonal(0, 1, 2)[:, :-1].diag_embed()
        return Functions(torch.linalg.solve(gram[:, :-1, :-1] + penalty, gram[:, :-1, -1]).float(), centres)

    def varied(self, functions: Functions, dealt: Dealt) -> Variety:
        """The variety that these rows show around their functions. The slope of the output gain stays as it is."""
        (which, sign, settings, trust), old = dealt, self.variety
        residual, slopes = self._misfit(functions, dealt)
        point = (self._point(sign, settings[..., 0]) - functions.point[which])[:, 0, :3]
        off = (settings - self._expected(sign, settings[..., 0], functions.point[which]))[:, 0]
        measured = trust * (1 - self._doubt(slopes[:, 0]).diagonal(0, 1, 2) / old.spread**2)
        slope = old.slope + (trust * point * off).sum(0) / ((measured * point**2).sum(0) + old.spread**2)
        spread = (((trust * off**2).sum(0) + old.spread**2) / (measured.sum(0) + 1)).sqrt().clamp(*VARIETY)
        reach = self.root[..., CURVED:] @ old.linear * trust.sqrt()[..., None]
        size, axes = torch.linalg.eigh(old.linear + (_products(residual @ reach) - _products(reach)) / trust.sum())
        linear = (axes * size.clamp(1e-5, LINEAR_VARIETY**2) @ axes.T).float()
        return replace(old, spread=spread, slope=torch.cat([slope[:2].clamp(0, 1), old.slope[2:]]), linear=linear)

    def freedom(self, functions: Functions, dealt: Dealt) -> Tensor:
        """The nats that the rows owe for the latitude that the variety gives them."""
        doubt = self._doubt(self._misfit(functions, dealt)[1][:, 0])
        return (self.latitude + self.variety.spread.log().sum() - doubt.logdet() / 2).sum()

    def _point(self, sign: Tensor, log_gain: Tensor) -> Tensor:
        """(rows, tries, 4) operating points, with the mean input as the function gets it."""
        point = self.sketches.point[:, None].repeat(1, sign.shape[1], 1)
        point[..., 1] *= sign * log_gain.exp()
        return point

    def _expected(self, sign: Tensor, log_gain: Tensor, usual: Tensor) -> Tensor:
        """The settings that a row's operating point suggests, given the `usual` one of its function."""
        return (self.variety.slope * (self._point(sign, log_gain) - usual)[..., :3]).clamp(-REACH, REACH)

    def _places(self, tries: Dealt) -> tuple[Tensor, Tensor, Tensor]:
        """(rows, tries, views, knots): each knot's way from the middle, and the point it follows and by how much."""
        stretch = self.sketches.spread / self.sketches.spread[:, :1] / self.variety.views
        reach = (tries.sign * tries.settings[..., 0].exp())[..., None, None] * (stretch[:, None, :, None] * KNOTS)
        place = (reach + tries.settings[..., 1, None, None] * VIEWS.sum(1)[:, None]) / SPACING + POINTS // 2
        left = place.floor().clamp(0, POINTS - 2)
        return reach, left.long(), place - left

    def _misfit(self, functions: Functions, tries: Dealt) -> tuple[Tensor, Tensor]:
        """(rows, tries, KEPT) residuals, and the fit's (rows, tries, 3, KEPT) slopes to the settings."""
        (reach, left, beyond), (which, sign, settings, _), values = self._places(tries), tries, functions.values
        left = left + (which * values.shape[1])[..., None, None] + POINTS * torch.arange(len(VIEWS))[:, None]
        low = values.take(left)
        rise = values.take(left + 1) - low
        curves = torch.stack([rise * reach / SPACING, rise * VIEWS.sum(1)[:, None] / SPACING, low + beyond * rise], 2)
        curves = (curves[..., 1:] - curves[..., :1]).flatten(3) * settings[..., 2, None, None].exp()
        slopes = (curves.flatten(1, 2) @ self.root[..., :CURVED].mT).unflatten(1, (-1, 3))
        slopes[:, :, 0] += self.variety.slope[1] * self._point(sign, settings[..., 0])[..., 1:2] * slopes[:, :, 1]
        return self.target[:, None] - slopes[:, :, 2] - values[which, TABLED:] @ self.root[..., CURVED:].mT, slopes

    def _doubt(self, slopes: Tensor) -> Tensor:
        """The covariance of the settings, given the data."""
        precision = (slopes @ slopes.mT) * (1 + 1e-5 * torch.eye(3)) + self.variety.spread.pow(-2).diag()
        return precision.inverse()


def _products(design: Tensor) -> Tensor:
    return (design.flatten(0, 1).T @ design.flatten(0, 1)).double()


@cache
def _roughness() -> Tensor:
    """The prior on a function: small and smooth."""
    bend = torch.eye(POINTS).diff(2, 0)
    curve = 30 * bend.T @ bend + 0.1 * torch.eye(POINTS)
    return torch.block_diag(*[curve] * len(VIEWS), torch.eye(KEPT - CURVED)).double()
