"""A model's scores, for people and for --json."""

from __future__ import annotations

from typing import TYPE_CHECKING

from mesograph.cli.printing import as_text

if TYPE_CHECKING:
    import pandas as pd

    from mesograph.schema.model import Model

BEHAVIOUR_ROWS = 3


def score_facts(model: Model) -> dict:
    counts = {"domains": len(model.modules), "filters": len(model.filters)}
    return {
        "name": model.name,
        "horizon": model.horizon,
        **counts,
        "scores": model.scores,
        "behaviour": model.behaviour,
    }


def score_text(model: Model, in_full: bool = False) -> str:
    skill = model.scores.pivot_table("skill", "method", "recording", sort=False, dropna=False).rename_axis(columns=None)
    if skill.shape[1] > 1:
        skill.insert(skill.shape[1], "mean", skill.mean(axis=1), allow_duplicates=True)
    lines = [
        f"Model {model.name!r}: {len(model.modules):,} domains, {len(model.filters):,} filters.",
        f"\nSkill on the test frames, {model.horizon} ahead (0 repeats the last frame, 1 is perfect):",
        skill.rename_axis(None).to_string(float_format="{:.3f}".format),
        "\nSkill is no evidence that the wiring matters: compare the last two rows, or run `wiring-test`.",
    ]
    if len(model.behaviour):
        lines.append(_behaviour_text(model.behaviour, None if in_full else BEHAVIOUR_ROWS))
    return "\n".join(lines)


def _behaviour_text(table: pd.DataFrame, most: int | None) -> str:
    """Every row, or the `most` variables that are decoded best, averaged over the recordings."""
    if most is None:
        return f"\nBehaviour, R² on the test frames:\n{as_text(table.round(3))}"
    means = table[table["ahead"] == 0].groupby("variable", as_index=False)[["model", "ridge"]].mean()
    which = f", the best {most} of {len(means)}" if len(means) > most else ""
    title = f"Behaviour decoded from the same frame, R² on the test frames{which} (`scores` shows all):"
    return f"\n{title}\n{as_text(means.nlargest(most, 'model').round(3))}"
