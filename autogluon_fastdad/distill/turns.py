"""Labelling in turns. A student averages over many rows, so each needs only a part of a slow teacher."""

from __future__ import annotations

from dataclasses import dataclass

from autogluon_fastdad.host.models import Models
from autogluon_fastdad.recipe import RECIPE


@dataclass(frozen=True)
class Turns:
    weights: dict[str, float]
    skipped: tuple[str, ...]
    """The members that cost much and weigh little."""
    cost: float
    """As a share of the whole teacher's."""

    @classmethod
    def of(cls, models: Models, teacher: str, share_of_blend: float) -> Turns:
        weights, skipped = models.member_weights(teacher), list[str]()
        if not share_of_blend:
            return cls(weights, tuple(weights), 0.0)

        def seconds(*without: str) -> float:
            return models.row_seconds([name for name in weights if name not in (*skipped, *without)], in_turns=True)

        while len(skipped) + 1 < len(weights):
            left = RECIPE.skipped_weight / share_of_blend - sum(weights[name] for name in skipped)
            savings = {
                name: seconds() - seconds(name) for name in weights if name not in skipped and weights[name] <= left
            }
            worth = [name for name, saving in savings.items() if saving > RECIPE.least_saving * seconds()]
            if not worth:
                break
            skipped.append(max(worth, key=lambda name: savings[name] / weights[name]))
        return cls(weights, tuple(skipped), seconds() / whole if (whole := models.row_seconds([teacher])) else 1.0)
