"""One source at a time: its next frame as a sum of splines of its summed input, fitted by least squares.

The weights of that input are found by Gauss-Newton steps, from the best of several starts. No filter has a say in them,
so none can win a source by rewriting its inputs.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor

from mesograph.gnn.activity import LAGS

_LAG = torch.eye(LAGS).flip(1)
VIEWS = torch.stack([*_LAG[:4], _LAG[4:].mean(0), _LAG[:2].mean(0), _LAG[0] - _LAG[1]])
"""(views, LAGS), the latest frame last. Curves of the last two can add up to a product of two frames."""
KNOTS = torch.tensor([0, -2.6, -1.5, -0.7, 0.7, 1.5, 2.6])
"""In spreads of a view. A spline's coefficients are its values at the knots, less that at the first."""
CURVED = len(VIEWS) * (len(KNOTS) - 1)
REACH, BINS = 8.0, 1024
RIDGE, STEPS = 0.004, 3


@cache
def _tables() -> tuple[Tensor, Tensor]:
    """(BINS, coefficients) values and slopes of the natural cubic splines, which go on straight beyond the knots."""
    knots, order = (part.numpy() for part in KNOTS.sort())
    spline, x = CubicSpline(knots, np.eye(len(knots))[order, 1:], bc_type="natural"), np.linspace(-REACH, REACH, BINS)
    inside = x.clip(knots[0], knots[-1])
    values = spline(inside) + spline(inside, 1) * (x - inside)[:, None]
    return torch.tensor(values, dtype=torch.float32), torch.tensor(spline(inside, 1), dtype=torch.float32)


@dataclass(frozen=True)
class Prior:
    """Weights lie near the (sources, partners) unit vector `expected` or its negative, with this `precision`."""

    expected: Tensor
    precision: float

    def departure(self, weights: Tensor) -> Tensor:
        return weights - self.expected * (weights * self.expected).sum(1, keepdim=True)

    def nats(self, weights: Tensor) -> Tensor:
        return self.precision / 2 * self.departure(weights).square().sum(1)


@dataclass(frozen=True)
class Fit:
    """`design` is (states, sources, origins, columns): splines, plain features, then the next frame. `gram` holds its
    products, `bins` is (sources, origins, views), and `noise` is the (states, sources) variance that is left."""

    weights: Tensor
    design: Tensor
    gram: Tensor
    bins: Tensor
    spread: Tensor
    coefficients: Tensor
    factor: Tensor
    noise: Tensor
    nats: Tensor


@dataclass(frozen=True)
class Regression:
    """`x` is (sources, partners, LAGS - 1 + origins), 0 for partners that a source lacks. `plain` is (sources, origins,
    columns): the features that enter linearly, then the next frame. `counted` is (states, sources, origins)."""

    x: Tensor
    plain: Tensor
    counted: Tensor

    def lagged(self, lag: int) -> Tensor:
        return self.x[:, :, LAGS - 1 - lag : self.x.shape[2] - lag]

    def fit(self, weights: Tensor) -> Fit:
        views = (weights[:, None] @ self.x)[:, 0].unfold(1, LAGS, 1) @ VIEWS.T
        views = views - views.mean(1, keepdim=True)
        spread = views.square().mean(1, keepdim=True).sqrt() + 1e-6
        bins = (views * (BINS / 2 / REACH / spread) + BINS / 2).clamp(0, BINS - 1).long()
        design = torch.cat([torch.embedding(_tables()[0], bins).flatten(2), self.plain], 2) * self.counted[..., None]
        gram, frames = (design.mT @ design).double(), self.counted.sum(2)
        factor = _factor(gram[..., :-1, :-1], RIDGE * (torch.arange(gram.shape[2] - 1) < CURVED) + 1e-4, frames)
        coefficients = torch.cholesky_solve(gram[..., :-1, -1:], factor)
        left = (gram[..., -1, -1] - (gram[..., -1:, :-1] @ coefficients)[..., 0, 0]).clamp(min=0) + 1e-3
        # With so few frames that anything fits, what is left says little, and the whole variance stands in for it.
        lacking, whole = (2 * gram.shape[2] - frames).clamp(min=0), gram[..., -1, -1] / frames.clamp(min=1)
        noise = ((left + lacking * whole) / ((frames - gram.shape[2]).clamp(min=0) + lacking)).float()
        nats = (frames / 2 * noise.log()).sum(0)
        return Fit(weights, design, gram, bins, spread[:, 0], coefficients.float()[..., 0], factor, noise, nats)

    def sensitivity(self, fit: Fit) -> tuple[Tensor, Tensor]:
        """The products of the forecast's slopes to the weights: with themselves, and with the design."""
        curves = fit.coefficients[..., :CURVED].unflatten(2, (len(VIEWS), -1)) @ _tables()[1].T / fit.spread[..., None]
        slopes = VIEWS.T @ curves.gather(3, fit.bins.mT.expand(len(curves), -1, -1, -1)) * self.counted[:, :, None]
        jacobian = slopes[:, :, -1:] * self.lagged(0)  # (states, sources, partners, origins)
        for lag in range(1, LAGS):
            jacobian.addcmul_(slopes[:, :, LAGS - 1 - lag, None], self.lagged(lag))
        return (jacobian @ jacobian.mT).double(), (jacobian @ fit.design).double()

    def step(self, fit: Fit, prior: Prior) -> Tensor:
        """Gauss-Newton's, with the splines free to follow."""
        square, cross = self.sensitivity(fit)
        followed = torch.linalg.solve_triangular(fit.factor, cross[..., :-1].mT, upper=False)
        noise = fit.noise[..., None, None]
        curvature = ((square - followed.mT @ followed) / noise).sum(0)
        slope = ((cross[..., -1:] - cross[..., :-1] @ fit.coefficients[..., None].double()) / noise).sum(0)
        slope = slope - prior.precision * prior.departure(fit.weights)[..., None]
        return torch.linalg.solve(_held(curvature, fit.weights, prior), slope)[..., 0].float()

    def starts(self) -> list[Tensor]:
        """Weights from the data alone: along which the next frame slopes most, and along which it curves most."""
        counted = self.counted.sum(0)
        plain, frames = self.plain * counted[..., None], counted.sum(1)
        gram = (plain.mT @ plain).double()
        own = torch.cholesky_solve(gram[:, :-1, -1:], _factor(gram[:, :-1, :-1], 1e-3, frames)).float()
        left = (plain[..., -1:] - plain[..., :-1] @ own).mT  # (sources, 1, origins)
        now, before = self.lagged(0), self.lagged(1)
        heard = torch.cat([now, before, self.lagged(2)], 1) * counted[:, None]
        both = torch.cat([heard, plain.mT[:, :-1]], 1)
        linear = torch.cholesky_solve((both @ left.mT).double(), _factor((both @ both.mT).double(), 0.02, frames))
        found = [torch.linalg.svd(linear[:, : heard.shape[1], 0].unflatten(1, (3, -1)), False).Vh[:, 0]]
        for one, other in ((now, now), (before, before), (now, before), (now - before,) * 2):
            bend = ((one * left) @ other.mT).double()
            whiten = _factor((one @ one.mT).double(), 0.05, frames).inverse()
            size, axes = torch.linalg.eigh(whiten @ (bend + bend.mT) @ whiten.mT)
            found.append((whiten.mT @ axes.take_along_dim(size.abs().argmax(1)[:, None, None], 2))[..., 0])
        return [unit(each.float() * self.x.any(2)) for each in found]

    def weights(self, starts: list[Tensor], prior: Prior, caution: Tensor) -> tuple[Tensor, Tensor]:
        """The best (sources, partners) unit vectors found, and the nats by which they beat having no inputs.

        The prior's own weights are a start too, and it counts `caution` times in the choice among them.
        """
        nats = torch.stack([self.fit(each).nats + caution * prior.nats(each) for each in (prior.expected, *starts)])
        nats[0] -= (prior.expected != 0).sum(1)  # the others were fitted to these frames
        trial = best = torch.stack([prior.expected, *starts])[nats.argmin(0), torch.arange(len(self.x))]
        least, step = torch.full_like(nats[0], torch.inf), torch.zeros_like(best)
        for _ in range(STEPS):
            fit = self.fit(trial)
            better = (cost := fit.nats + prior.nats(trial)) < least
            best, least = trial.where(better[:, None], best), cost.minimum(least)
            step = self.step(fit, prior).where(better[:, None], step / 3)
            trial = unit(best + step)
        return trial, self.fit(torch.zeros_like(best)).nats - least

    def likelihood(self, fit: Fit, prior: Prior, kept: int) -> tuple[Tensor, Tensor]:
        """(states, sources, ...) `root` and `target`, such that coefficients c of the first `kept` columns misfit by
        |target - root c|², in units of the noise. The other columns and the weights are free to follow."""
        square, cross = (each / fit.noise[..., None, None] for each in self.sensitivity(fit))
        gram = fit.gram / fit.noise[..., None, None]
        gram = gram - cross.mT @ torch.linalg.solve(_held(square, fit.weights, prior), cross)
        order = torch.arange(gram.shape[2] - 1).roll(-kept)
        gram, product = gram[..., order[:, None], order], gram[..., order, -1:]
        factor = _factor(gram, 1e-5, gram.diagonal(0, 2, 3).amax(2))
        target = torch.linalg.solve_triangular(factor, product, upper=False)
        return factor.mT[..., -kept:, -kept:].float(), target[..., -kept:, 0].float()


def unit(weights: Tensor) -> Tensor:
    return torch.nn.functional.normalize(weights, dim=-1)


def _factor(gram: Tensor, ridge: Tensor | float, size: Tensor) -> Tensor:
    """The Cholesky factor, with `ridge` times `size` on the diagonal, and enough besides to cover rounding."""
    added = ridge * (size[..., None] + 1) + 1e-5 * gram.diagonal(0, -2, -1)
    return torch.linalg.cholesky(gram + added.diag_embed())


def _held(curvature: Tensor, weights: Tensor, prior: Prior) -> Tensor:
    """With the prior and some damping added, and the weights' length, which is the splines' business, held still."""
    eye, size = torch.eye(weights.shape[1]), curvature.diagonal(0, -2, -1).sum(-1)[..., None, None]
    expected, along = (each[:, :, None] * each[:, None] for each in (prior.expected, weights))
    return curvature + prior.precision * (eye - expected) + (10 + 1e-4 * size) * eye + (size + prior.precision) * along
