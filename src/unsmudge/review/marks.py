"""Decisions about a whole mark in a set of images."""

import numpy as np
import polars as pl

from unsmudge.report.markup import count
from unsmudge.review.session import Session


def dropping(session: Session) -> str | None:
    """A warning, if the labels say that a mark belongs in the pictures. A refit may then give up its repairs."""
    if not session.images:
        return None
    labels, warnings = session.labels, []
    for name, rows in session.images.carriers().items():
        said = [labels[row] for row in np.intersect1d(rows, list(labels)).tolist()]
        if said.count(False) > said.count(True):
            repaired = len(session.ledger.filter("applied", pl.col("row").is_in(rows)))
            warnings.append(
                f"{name.capitalize()} shows in {count(said.count(False), 'image')} labelled clean, so a refit may drop "
                + (f"it, and with it {count(repaired, 'repair')}." if repaired else "it.")
            )
    return " ".join([*warnings, "To spare just one image, reject its finding instead."]) if warnings else None
