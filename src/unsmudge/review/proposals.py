"""Which rows or images the page asks a person to check."""

import numpy as np
import polars as pl

from unsmudge.api.loading import load
from unsmudge.review.session import Session

POOL_ROWS = 600
"""A table's rows are proposed from among this many random ones, and as many with findings."""
PROPOSED = 200


def proposed_rows(session: Session) -> list[int]:
    """Best first. Each is chosen to differ from those before it, so the list holds good as it is worked through."""
    wanted = len(session.seen) + PROPOSED
    if session.images:
        return session.images.propose_labels(wanted)
    assert session.table
    suspects, rng = session.ledger["row"].unique().sort().to_numpy(), np.random.default_rng(0)
    drawn = [
        rng.choice(session.rows, min(POOL_ROWS, session.rows), replace=False),
        rng.permutation(suspects)[:POOL_ROWS],
    ]
    pool = session.table.rows(np.union1d(*drawn))
    text = pl.DataFrame([row.texts for row in pool], dict.fromkeys(session.table.names, pl.String), orient="row")
    result = load(session.folder).clean(text, repair="none", rename=session.run.origin.options.get("rename"))
    return [pool[at].row for at in result.propose_labels(wanted)]
