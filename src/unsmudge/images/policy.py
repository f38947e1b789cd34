"""The only place that decides which damage in images is repaired.

A sticker and a ticked box look alike to the data. So `sure` takes off an overlay through which the picture shows, which
loses nothing, and paints over only what a label confirms.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from unsmudge.findings import FINDING_PROBABILITY, Repair
from unsmudge.models.core.imagery import Cause

SURE = 0.9
"""`sure` repairs damage from this probability up."""


class Ruling(NamedTuple):
    """About one cause, in every image that has it."""

    change: str
    held_back: str | None


def least_probability(repair: Repair) -> float:
    return FINDING_PROBABILITY if repair == "likely" else SURE


def ruling_on(cause: Cause, repair: Repair, confirmed: Collection[str]) -> Ruling:
    change = "tidy" if cause.translucent else "fill" if cause.local else "replace"
    reasons = [
        (repair == "none", "the run was asked only to report"),
        (repair == "tidy" and change != "tidy", "the run was asked only to tidy"),
        (repair == "sure" and change == "replace", "the whole image would be redrawn, which takes a decision"),
        (
            repair == "sure" and change == "fill" and cause.name not in confirmed,
            "it may be part of the picture, so painting over it takes a label or a decision",
        ),
    ]
    return Ruling(change, next((why for applies, why in reasons if applies), None))


def confirmed_by(dirty: np.ndarray, causes: Sequence[Cause]) -> list[str]:
    """The causes that labels confirm, from the (images, causes) chances in the images labelled dirty.

    A label doesn't say which of several causes it is about, so it counts only where there is one.
    """
    shown = dirty >= FINDING_PROBABILITY
    alone = shown[shown.sum(1) == 1].any(0)
    return [cause.name for cause, is_confirmed in zip(causes, alone, strict=True) if is_confirmed]
