"""Held-out scores of a model, beside its baselines and with its parts switched off."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mesograph.gnn.activity import Activity
from mesograph.gnn.baselines import Baselines
from mesograph.gnn.batches import Animal
from mesograph.gnn.behaviour import RIDGE, Decoder, decodable
from mesograph.gnn.linear import Combination, without_modules
from mesograph.gnn.model import Readout
from mesograph.gnn.network import Network
from mesograph.gnn.ridge import Problem
from mesograph.gnn.rollout import module_forecasts
from mesograph.schema.progress import stage
from mesograph.schema.recording import Recording


@dataclass(frozen=True, eq=False)
class Assessment:
    """`errors` is (sources, 2): the summed squared test error of the model, and of repeating the last frame."""

    readout: Readout
    scores: pd.DataFrame
    behaviour: pd.DataFrame
    errors: np.ndarray


def assess(network: Network, number: int, animal: Animal, recording: Recording) -> Assessment:
    """Fit one animal's readout on its training and validation frames, and score it on the test frames."""
    activity, horizon, wiring = animal.activity, animal.horizon, animal.blocks.wiring
    problem, origins = Problem.of(activity, horizon), activity.origins("test", horizon)
    known, asked = (module_forecasts(network, number, animal, at, horizon) for at in (problem.origins, origins))
    with stage("Fitting the linear term and the baselines"):
        combination = Combination.fit(problem, known)
        own_history = Combination.fit(problem, known[2:])(asked[2:], activity, origins)
        del known  # the largest array of a training
        baselines = Baselines(activity, horizon)
        forecasts = {
            "model": combination(asked, activity, origins),
            "model, linear term off": combination.blended(asked),
            "model, own history in place of modules": own_history,
            "model, modules off": without_modules(problem, origins),
            "autoregression": baselines.autoregression,
            "autoregression + ridge on all cells": baselines.on_all_cells(),
            "autoregression + ridge along the wiring": baselines.along(wiring.inputs()),
            "autoregression + ridge along shuffled wiring": baselines.along(wiring.shuffled(0).inputs()),
        }
        decoders, behaviour = _decode(activity, recording, horizon)
    skills = [baselines.skill(forecast) for forecast in forecasts.values()]
    scores = pd.DataFrame({"recording": recording.name, "method": list(forecasts), "skill": skills})
    change, seen = activity.change(origins, horizon), activity.seen[:, origins + horizon]
    errors = np.stack([np.square(change - guess).sum(axis=1, where=seen) for guess in (forecasts["model"], 0)], axis=1)
    return Assessment(Readout(combination, decoders), scores, behaviour, errors)


def _decode(activity: Activity, recording: Recording, horizon: int) -> tuple[dict[str, Decoder], pd.DataFrame]:
    decoders: dict[str, Decoder] = {}
    rows = []
    for name in recording.behaviour:
        values = recording.behaviour[name].to_numpy(np.float32)
        for ahead in (horizon, 0):
            if decodable(activity, values, ahead):
                decoder, ridge = Decoder.fit(activity, values, ahead), Decoder.fit(activity, values, ahead, RIDGE)
                rows.append(
                    [recording.name, name, ahead, *(d.score(activity, values, ahead) for d in (decoder, ridge))]
                )
                decoders |= {} if ahead else {name: decoder}
    return decoders, pd.DataFrame(rows, columns=["recording", "variable", "ahead", "model", "ridge"])
