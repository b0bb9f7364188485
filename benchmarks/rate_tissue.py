"""A second tissue with planted functions and domains, made unlike `simulate.planted` wherever that was possible.

Cells are leaky rate units with any number of partners. No transmitter is known, each cell adapts to the mean and spread
of its input, and neighbours share a slow input that has nothing to do with their function. Arguments: recipes,
then seeds.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sklearn.metrics import adjusted_rand_score

from benchmarks.planted import filters_of, recovery, run, trained
from mesograph.schema.circuit import XYZ, Circuit
from mesograph.schema.recording import Recording

SETTLE = 600

# Each takes (lags, cells) summed input, the latest first, and the strongest single input.
FUNCTIONS = {
    "exciting": lambda u, top: np.tanh(1.5 * u[0]),
    "inverting": lambda u, top: -np.tanh(1.5 * u[0]),
    "threshold": lambda u, top: np.clip(1.3 * (u[0] - 0.2), 0, 4),
    "full wave": lambda u, top: np.minimum(1.2 * abs(u[0]), 4),
    "tuned": lambda u, top: 2 * np.exp(-((u[0] - 0.5) ** 2)),
    "transient": lambda u, top: np.tanh(1.2 * (u[0] - u[1])),
    "late": lambda u, top: np.tanh(u[2]),
    "linear": lambda u, top: 0.7 * np.clip(u[0], -5, 5),
    "winner": lambda u, top: np.tanh(top - 1),
}


@dataclass(frozen=True)
class Recipe:
    """`signs` are all `positive`, by `sender` or `random`. `variety` is the spread of each cell's log gain, threshold,
    time constant and brightness. Unless `adapting`, thresholds stay as they were before the recording, and many cells
    drift into saturation. With `domains`, synapses between them are weak, and counts say nothing of weights."""

    functions: tuple[str, ...] = ("exciting", "threshold", "full wave", "transient", "late")
    signs: str = "sender"
    signal: float = 1.0
    variety: float = 0.0
    camera: float = 0.0
    blur: float = 0.0
    adapting: bool = True
    domains: int = 0
    partners: int = 10
    cells: int = 150
    frames: int = 2000


@dataclass(frozen=True, eq=False)
class Tissue:
    circuit: Circuit
    recording: Recording
    weights: np.ndarray
    function: np.ndarray
    domain: np.ndarray


def rate_tissue(recipe: Recipe, seed: int) -> Tissue:
    rng, n = np.random.default_rng([seed, 77]), recipe.cells
    soma = rng.uniform(0, [120, 80, 40], (n, 3))
    counts = (rng.random((n, n)) < recipe.partners / n) * rng.geometric(0.35, (n, n)) * ~np.eye(n, dtype=bool)
    domain = rng.permutation(n) % (recipe.domains or len(recipe.functions))
    signs = {"positive": 1, "sender": rng.choice([1, -1], n, p=[0.6, 0.4]), "random": rng.choice([1, -1], (n, n))}
    sizes = (counts > 0) * rng.gamma(3, size=(n, n)) * np.where(domain[:, None] == domain, 1, 0.1)
    weights = (sizes if recipe.domains else counts) * signs[recipe.signs]
    function = domain % len(recipe.functions)
    rates, weights = _rates(recipe, weights, function, soma, rng)
    seen = lfilter([1 - recipe.blur], [1, -recipe.blur], rates, axis=0)[SETTLE:]
    seen += recipe.camera * seen.std() * rng.standard_normal(seen.shape)
    brightness = rng.lognormal(0, recipe.variety, n)
    post, pre = (np.repeat(ends, counts[counts > 0]) for ends in counts.nonzero())
    where = (soma[pre] + soma[post]) / 2 + rng.normal(0, 3, (len(pre), 3))
    circuit = Circuit.of(pd.DataFrame(where, columns=XYZ).assign(pre=pre, post=post), pd.DataFrame(soma, columns=XYZ))
    recording = Recording.of_neurons("rates", np.arange(recipe.frames) / 5, brightness * seen, circuit.neurons.index)
    return Tissue(circuit, recording, weights * brightness[:, None] / brightness, function, domain)


def _rates(recipe: Recipe, weights: np.ndarray, function: np.ndarray, soma: np.ndarray, rng: np.random.Generator):
    """(frames, cells) rates, and the weights that the cells had once they had adapted."""
    n, steps = recipe.cells, SETTLE + recipe.frames
    gain, threshold, slowness = recipe.variety * rng.standard_normal((3, n))
    leak, responses = 0.5 * np.exp(slowness / 2), [FUNCTIONS[name] for name in recipe.functions]
    shared = lfilter([0.03], [1, -0.95], rng.standard_normal((steps, 4)), axis=0)[:, (soma[:, 0] // 30).astype(int)]
    x, mean, spread = 0.2 * rng.standard_normal((steps, n)), np.zeros(n), np.linalg.norm(weights, axis=1) / 2 + 1e-9
    for t in range(3, steps - 1):
        if t < SETTLE and t % 60 == 0:
            spread = np.sqrt(spread * (x[t - 50 : t] @ weights.T).std(axis=0)) + 1e-9
        if t < SETTLE or recipe.adapting:
            mean += (weights @ x[t] - mean) / 20
        u = (x[[t, t - 1, t - 2]] @ weights.T - mean) / spread * np.exp(gain) - threshold
        top = 2 * np.max((weights != 0) * x[t], axis=1)
        drive = recipe.signal * np.choose(function, [respond(u, top) for respond in responses])
        x[t + 1] += (1 - leak) * x[t] + leak * (drive + shared[t])
    return x, weights * (np.exp(gain) / spread)[:, None]


def scored(recipe: Recipe, seed: int) -> dict[str, float]:
    tissue = rate_tissue(recipe, seed)
    outcome = trained(tissue, seed)
    if recipe.domains:
        return recovery(tissue, outcome)
    return {"ARI of filters": adjusted_rand_score(tissue.function, filters_of(outcome))}


RECIPES = {
    "random-signs": Recipe(signs="random"),
    "mirrors": Recipe(("exciting", "inverting", "threshold", "tuned")),
    "weak-varied": Recipe(signal=0.4, variety=0.25),
    "blurred": Recipe(camera=0.2, blur=0.6),
    "drifted": Recipe(adapting=False),
    "seven": Recipe(("exciting", "threshold", "full wave", "tuned", "transient", "linear", "winner")),
    "domains": Recipe(("exciting",), "random", domains=5, partners=30),
}

if __name__ == "__main__":
    run({name: partial(scored, recipe) for name, recipe in RECIPES.items()})
