"""Brings the state in an older model file up to date. Each step knows two formats, and nothing of today's classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

State = dict[str, Any]


def _tables_as_evidence(state: State) -> State:
    """Format 1 has a field for each thing learned. Format 2 has a list of evidence."""
    lexicons, assisted = state["lexicons"], bool(state["lexicons"])
    hints = dict.fromkeys(("decimal", "day_order", "likely_decimal", "likely_day_order"))
    unknown = {"counts": [], "cells": 0, "closed": False, "hints": hints}
    unlearned = {"habits": ["indent", "space before", "space after"], "initials": ""}
    names = [at for at, column in enumerate(state["columns"]) if "format" not in column and column["kind"] != "empty"]
    evidence = {
        "next column": assisted
        and {"neighbours": [[at, at + 1] for at in names if at + 1 in names], "spills": state["spills"]},
        "text": assisted and {"rates": [lexicon["rates"] for lexicon in lexicons]},
        "faults": state["faults"],
        "limits": state["limits"] and {"limits": state["limits"]},
        "network": {
            "model": _without_blocks(state["model"]),
            "assisted": assisted,
            "slip_shares": state["slip_shares"],
        },
        "dependencies": state["dependencies"],
        "arithmetic": state["equations"] and {"equations": list(map(_with_formula, state["equations"]))},
    }
    kept = ("columns", "settings", "protected", "ignored", "totals", "blank_shares", "variety")
    return {key: state[key] for key in kept} | {
        "vocabularies": [one | unlearned for one in lexicons or [unknown] * len(state["columns"])],
        "judge": None,
        "evidence": [[name, learned] for name, learned in evidence.items() if learned],
    }


def _without_blocks(model: State | None) -> State | None:
    """Format 1 keeps the default network's first and last layers in blocks of columns, each padded to its largest."""
    if model is None or "in0.kernel" not in model.get("weights", ()):
        return model
    weights = dict(model["weights"])
    starts = [at for at in range(len(model["sizes"])) if f"in{at}.kernel" in weights]
    for old, new in (("in{}.kernel", "input.kernel"), ("out{}.kernel", "output.kernel"), ("out{}.bias", "output.bias")):
        columns = [column for start in starts for column in weights.pop(old.format(start))]
        weights[new] = np.concatenate([one[: size or None] for one, size in zip(columns, model["sizes"], strict=True)])
    return model | {"weights": weights}


def _with_formula(equation: State) -> State:
    """Format 1 has a sign for each term of a sum, and none for a product."""
    formula: Any = 1
    for place, sign in enumerate(equation["signs"][1:] or [0], start=2):
        formula = [{1: "+", -1: "-", 0: "*"}[sign], formula, place]
    return equation | {"formula": formula, "stated": False}


def _images_with_causes(state: State) -> State:
    """Format 1 doesn't say which causes labels confirm, and only a mark's opacity says whether it is translucent.

    Its marks lie where they do in the pixels as stored, whichever way up those are shown.
    """
    translucent = [bool((mark["opacity"] == 1).mean() < 0.1) for mark in state["fitted"].get("marks", [])]
    fitted = state["fitted"] | {"translucent": translucent}
    if "inpainter" in fitted:
        fitted["inpainter"] = fitted["inpainter"] | {"is_plain": False}
    return state | {"confirmed": [], "upright": False, "fitted": fitted}


def _rows_with_accounts(state: State) -> State:
    """Format 1's default model has six parts, and one sum that only the last of them can overrule."""
    scorer = state["scorer"]
    if scorer["model"]["name"] != "auto":
        return state
    learned = dict(scorer["state"])
    learned["parts"] = ["reconstruction", "latent", "distance", "correlation", "neighbours", "extreme"]
    learned["accounts"] = [
        {"weights": learned.pop("combination"), "shift": learned.pop("shift")},
        {"weights": [0, 0, 0, 0, 0, 1], "shift": 1.5},
    ]
    return state | {"scorer": scorer | {"state": learned}}


STEPS: dict[tuple[str, int], Callable[[State], State]] = {
    ("tables", 1): _tables_as_evidence,
    ("images", 1): _images_with_causes,
    ("rows", 1): _rows_with_accounts,
}
"""By job, and the format that each step starts from."""


def migrated(job: str, state: State, version: int, latest: int) -> State:
    for start in range(version, latest):
        if step := STEPS.get((job, start)):
            state = step(state)
    return state
