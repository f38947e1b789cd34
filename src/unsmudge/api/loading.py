"""`load`: opens a saved model of any job."""

from typing import Any

from unsmudge.api.arguments import PathLike
from unsmudge.api.cleaning import Cleaner
from unsmudge.runs.folder import stored_model


def load(path: PathLike) -> Any:
    """Open a saved `Cleaner` or `OutlierDetector`. `path` may be the output folder of `unsmudge clean`."""
    job, state = stored_model(path)
    if job == "rows":
        from unsmudge.api.outliers import OutlierDetector  # it brings scikit-learn, which takes a second

        return OutlierDetector.from_state(state)
    return Cleaner.from_state(job, state)
