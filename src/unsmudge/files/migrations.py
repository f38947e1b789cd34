"""Brings the state in an older model file up to date. Each step knows two formats, and nothing of today's classes."""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def _tables_as_evidence(state: State) -> State:
    """Format 1 has a field for each thing learned. Format 2 has a list of evidence."""
    lexicons, assisted = state["lexicons"], bool(state["lexicons"])
    hints = dict.fromkeys(("decimal", "day_order", "likely_decimal", "likely_day_order"))
    unknown = {"counts": [], "cells": 0, "closed": False, "hints": hints}
    evidence = {
        "next column": assisted and {"spills": state["spills"]},
        "text": assisted and {"rates": [lexicon["rates"] for lexicon in lexicons]},
        "faults": state["faults"],
        "limits": state["limits"] and {"limits": state["limits"]},
        "network": {"model": state["model"], "assisted": assisted, "slip_shares": state["slip_shares"]},
        "dependencies": state["dependencies"],
        "arithmetic": state["equations"] and {"equations": state["equations"]},
    }
    kept = ("columns", "settings", "protected", "ignored", "totals", "blank_shares", "variety")
    return {key: state[key] for key in kept} | {
        "vocabularies": [{key: one[key] for key in unknown} for one in lexicons] or [unknown] * len(state["columns"]),
        "evidence": [[name, learned] for name, learned in evidence.items() if learned],
    }


STEPS: dict[tuple[str, int], Callable[[State], State]] = {("tables", 1): _tables_as_evidence}
"""By job, and the format that each step starts from."""


def migrated(job: str, state: State, version: int, latest: int) -> State:
    for start in range(version, latest):
        if step := STEPS.get((job, start)):
            state = step(state)
    return state
