"""Recovery of planted functions, domains and weights, with default options. Arguments: experiments, then seeds."""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.metrics import adjusted_rand_score

from benchmarks.worms import leiden
from mesograph.gnn import training
from mesograph.gnn.domains import learned_domains
from mesograph.gnn.spheres import Spheres
from mesograph.jobs.partitions import source_features
from mesograph.schema.circuit import XYZ
from mesograph.schema.model import Settings
from mesograph.simulate.planted import planted_domains, planted_functions

SEEDS = range(100, 105)
"""The model was developed on seeds below 10."""


def trained(tissue, seed, **options):
    """Repeats only measure stability and leave the model as it is, so they are left out."""
    features = [source_features(tissue.circuit, tissue.recording, None)]
    return training.train(
        tissue.circuit, [tissue.recording], Settings(seed=seed, repeats=0, **options), features=features
    )


def clusterings(tissue, truth):
    count, correlation = len(set(truth)), abs(np.corrcoef(tissue.recording.dff.T))
    by_position = KMeans(count, n_init=4, random_state=0).fit_predict(tissue.circuit.neurons[XYZ])
    by_correlation = SpectralClustering(count, affinity="precomputed", random_state=0).fit_predict(correlation)
    return {
        "ARI of positions": adjusted_rand_score(truth, by_position),
        "ARI of correlations": adjusted_rand_score(truth, by_correlation),
    }


def filters_of(outcome):
    return outcome.assignment.modules["filter"].to_numpy()[outcome.assignment.strongest()]


def functions(seed):
    tissue = planted_functions(seed)
    outcome, truth = trained(tissue, seed), tissue.function[0]
    activity, horizon = outcome.animals[0].activity, outcome.model.horizon
    origins, skill = activity.origins("test", horizon), outcome.scores.set_index("method")["skill"]
    ideal = activity.scale.apply(tissue.forecast(horizon, 32))[:, origins + horizon] - activity.z[:, origins]
    ideal, ridge = activity.skill(ideal, origins, horizon), skill.filter(like="ridge").max()
    return {
        "ARI of filters": adjusted_rand_score(truth, filters_of(outcome)),
        "filters left": len(outcome.model.network.basis),
        "excess error / ridge's": (ideal - skill["model"]) / (ideal - ridge),
        **clusterings(tissue, truth),
    }


def recovery(tissue, outcome):
    wiring = outcome.model.subjects[0].wiring
    seen = (np.maximum(wiring.pre, wiring.post) < wiring.sources).nonzero()[0]
    true = tissue.weights[wiring.neuron[wiring.post[seen]], wiring.neuron[wiring.pre[seen]]]
    return {
        "ARI of domains": adjusted_rand_score(
            tissue.domain[wiring.neuron[: wiring.sources]], outcome.assignment.strongest()
        ),
        "R² of weights": np.corrcoef(true, outcome.weights[0]["weight"].iloc[seen])[0, 1] ** 2,
    }


def domains(seed):
    tissue = planted_domains(seed)
    outcome = trained(tissue, seed)
    found, wiring = recovery(tissue, outcome), outcome.model.subjects[0].wiring
    counts, true = tissue.circuit.to_sparse().T.tocoo().astype(float), tissue.weights[wiring.post, wiring.pre]
    untrained = learned_domains([wiring], [np.zeros((1, wiring.sources, 1))], counts, Spheres.over(tissue.circuit))
    return found | {
        "ARI of the untrained model": adjusted_rand_score(tissue.domain, untrained.strongest()),
        "ARI of Leiden": adjusted_rand_score(tissue.domain, leiden(tissue.circuit)["domain"]),
        **clusterings(tissue, tissue.domain),
        "R² of synapse counts": np.corrcoef(abs(true), wiring.count)[0, 1] ** 2,
    }


def blurred(seed):
    tissue = planted_domains(seed).blurred()
    return recovery(tissue, trained(tissue, seed))


def half_recorded(seed):
    tissue = planted_domains(seed).thinned()
    return recovery(tissue, trained(tissue, seed))


def switch(seed):
    tissue = planted_functions(seed, functions=4, switching=0.3)
    assignment = trained(tissue, seed, state="state").assignment
    found = np.stack([assignment.modules["filter"].to_numpy()[share.argmax(axis=1)] for share in assignment.shares[0]])
    switches, planted = found[0] != found[1], tissue.function[0] != tissue.function[1]
    return {
        "ARI of filters by state": adjusted_rand_score(tissue.function.ravel(), found.ravel()),
        "switches found": switches[planted].mean(),
        "false switches": switches[~planted].mean(),
    }


def run(experiments):
    """Those named on the command line, or all."""
    seeds = [int(word) for word in sys.argv[1:] if word.isdigit()] or SEEDS
    for name in [word for word in sys.argv[1:] if not word.isdigit()] or experiments:
        start = time.process_time()
        table = pd.DataFrame({f"seed {seed}": experiments[name](seed) for seed in seeds})
        table = table.assign(mean=table.mean(axis=1))
        print(
            f"\n{name}: {(time.process_time() - start) / len(seeds):.0f} CPU s a seed\n{table.round(3).to_string()}",
            flush=True,
        )


if __name__ == "__main__":
    run({each.__name__: each for each in (functions, domains, blurred, half_recorded, switch)})
