"""Training on a large tissue from `simulate.brain`, with 100 synapses a neuron and 1,000 frames.

`python -m benchmarks.training_scale DATABASE RECORDING` times one pass over the training frames of a stored one, and
`python -m benchmarks.training_scale NEURONS` a whole training with default options.
"""

import resource
import sys
import time

import numpy as np
import torch

import mesograph
from mesograph.gnn import tables, training
from mesograph.gnn.batches import Draw
from mesograph.gnn.model import Subject
from mesograph.gnn.reads import Competition, open_competition
from mesograph.gnn.stages import HELD, Stages
from mesograph.gnn.trainer import Schedule, fit
from mesograph.gnn.wiring import Wiring
from mesograph.jobs.partitions import source_features
from mesograph.schema.model import Settings
from mesograph.simulate.brain import brain, brain_activity

FILTERS, CHUNKS = 8, 8


class Pass(Competition):
    """Every source over every training frame, once."""

    def batches(self, rng):
        (animal,) = self.animals
        starts = rng.permutation(animal.tiles("training"))
        parts = np.array_split(starts, -(-len(starts) // CHUNKS))
        return [Draw(0, block, "training", part) for part in parts for block in range(len(animal.blocks))]

    def after_epoch(self, progress):
        pass


def timed(name, work):
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    print(
        f"{name:28}{time.perf_counter() - wall:8.1f} s{time.process_time() - cpu:8.1f} CPU s{peak:6.1f} GB", flush=True
    )
    return result


def whole(neurons):
    circuit = brain(neurons, 100 * neurons)
    recording = timed("make the activity", lambda: brain_activity(circuit))
    features = timed("measure transmission", lambda: [source_features(circuit, recording, None)])
    outcome = timed("train", lambda: training.train(circuit, [recording], Settings(), features=features))
    model = timed("describe", lambda: tables.describe("large", outcome, circuit))
    print(f"{len(model.modules)} domains, {len(model.filters)} filters\n{model.scores.round(3).to_string()}")


def epoch():
    with mesograph.open(sys.argv[1]) as dataset:
        circuit, recording = timed("read from Neo4j", lambda: (dataset.connectome(), dataset.recording(sys.argv[2])))
    subject = timed("merge the synapses", lambda: Subject.of(recording, Wiring.of(circuit, recording)))
    print(f"{len(circuit.synapses):,} synapses, {len(subject.wiring.pre):,} connections, {recording!r}")
    stages = Stages([subject.animal(recording, 4)])
    network, sources = timed("start the network", lambda: stages.start(FILTERS)), len(recording.sources)
    open_competition(network.interfaces[0], torch.eye(FILTERS)[torch.arange(sources) % FILTERS][None])
    task = Pass(network, stages.animals, HELD, hints=[torch.ones(sources, 1)])
    before = task.source_errors("validation", 1).sum()
    timed("an epoch", lambda: fit(task, Schedule(epochs=1)))
    print(f"The validation error fell to {task.source_errors('validation', 1).sum() / before:.2f} of what it was.")


if __name__ == "__main__":
    whole(int(sys.argv[1])) if len(sys.argv) == 2 else epoch()
