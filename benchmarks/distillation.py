"""Size against skill for the default model of the demo's tissue. Arguments: seeds."""

import sys

from benchmarks.planted import SEEDS
from mesograph.gnn import tables, training
from mesograph.schema.model import Settings
from mesograph.simulate.tissue import columnar_tissue


def main():
    for seed in [int(word) for word in sys.argv[1:]] or SEEDS:
        (anatomy, recording), settings = columnar_tissue(seed), Settings(seed=seed, repeats=0)
        outcome = training.train(anatomy.circuit, [recording], settings)
        described = tables.describe("demo", outcome, anatomy.circuit)
        _, sizes = training.distill(outcome.model, described, [recording], 0.25, settings, "auto")
        print(f"\nSeed {seed}\n{outcome.scores.round(3).to_string()}\n{sizes.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
