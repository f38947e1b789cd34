"""`OutlierDetector`: whole rows or pictures that don't belong, under scikit-learn's conventions."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_dataframe
from scipy import sparse
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from unsmudge.api.arguments import PathLike, listed
from unsmudge.api.detector_options import checked_share, generator, stored, table_options
from unsmudge.api.pictures import PictureDetector
from unsmudge.columns.encoding import column_state, restore_column
from unsmudge.columns.infer import infer_columns
from unsmudge.errors import UnsmudgeError
from unsmudge.files.model_file import write_model
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import ReadOptions, Source, distinct_names
from unsmudge.models import devices, registry
from unsmudge.outliers.features import MatrixFeatures, NumberedRows, TableFeatures, width_of
from unsmudge.outliers.pictures.reading import holds_pictures
from unsmudge.outliers.scorer import Scorer, fitting_rows, require_rows
from unsmudge.progress import track
from unsmudge.tables.options import TableOptions, require
from unsmudge.tables.sample import draw_sample


class OutlierDetector(OutlierMixin, BaseEstimator):
    """Learns what is usual from data that may hold outliers, and scores that data or new data.

    `X` is an array, a sparse matrix, a pandas or Polars frame, an Arrow table or a path, and may have missing values.
    For a path, `fit`, `explain` and `embed` also take the keywords of `unsmudge.clean` for reading it.
    `X` may also hold pictures: as a folder, an array of (pictures, height, width[, channels]), or a list of paths,
    arrays or Pillow images of any sizes.

    Args:
        model: "auto", "woe", or a configured model from `unsmudge.models`.
        contamination: The share of the fitted rows to flag, or of the pictures to call off topic. By default the
            threshold comes from the scores.
        settings: Changes to the model's settings.
        ignore, kinds, missing, decimal, day_order: How to read a table's columns, as for `unsmudge.clean`.
        random_state: The same data and seed give the same result.

    Attributes:
        offset_: `decision_function` is `score_samples` less this, and negative for a flagged row.
        columns_: For a table, each column's name, its kind, and whether it is used.
        feature_names_in_: For a table whose columns have names, those names.
    """

    features_: MatrixFeatures | TableFeatures
    columns_: list[dict[str, Any]]
    scorer_: Scorer
    pictures_: PictureDetector

    def __init__(
        self,
        model: Any = "auto",
        *,
        contamination: float | None = None,
        settings: Mapping[str, Any] | None = None,
        ignore: Any = (),
        kinds: Mapping[Any, str] | None = None,
        missing: str | Sequence[str] = (),
        decimal: str | None = None,
        day_order: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.contamination = contamination
        self.settings = settings
        self.ignore = ignore
        self.kinds = kinds
        self.missing = missing
        self.decimal = decimal
        self.day_order = day_order
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, **reading: Any) -> Self:
        """Learn from `X`, or from a sample if it is large. `y` is never looked at."""
        devices.claim_process()
        for fitted in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, fitted)
        if holds_pictures(X):
            return self._holding(PictureDetector.fit(X, self.get_params(deep=False), **reading))
        share, rng = checked_share(self.contamination), generator(self.random_state)
        model = registry.resolve(self.model, "rows", self.settings)
        X = _array_or_table(X)
        if sparse.issparse(X) or (_is_matrix(X) and not table_options(self.get_params(deep=False))):
            if given := table_options(self.get_params(deep=False)):
                raise UnsmudgeError(f"A sparse matrix is taken as it is. Leave out {' and '.join(given)}.")
            matrix = self._validated(X, reset=True)
            self.features_, self.columns_ = MatrixFeatures(matrix.shape[1]), []
            x = self.features_.numbers(matrix[fitting_rows(matrix.shape[0], matrix.shape[1], rng)])
        else:
            x = self._learn_columns(open_table(X, ReadOptions(**reading)), rng)
        self.scorer_ = Scorer.fit(x, self.features_.starts, model, share, rng)
        self.offset_ = -self.scorer_.threshold
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """Lower is more abnormal: the opposite of the `score` that `explain` gives."""
        if self._takes_pictures(X):
            return -self.explain(X)["score"].to_numpy()
        return -np.concatenate([self.scorer_.score(block.x).score for block in self._blocks(X)])

    def decision_function(self, X: Any) -> np.ndarray:
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> np.ndarray:
        """-1 for a flagged row, and 1 for any other."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: Any, *, gallery: PathLike | None = None, **reading: Any) -> Any:
        """A frame with each row's `score` (higher is more suspect), whether it is `flagged`, its drivers and its parts.

        `column_1` is the column most to blame, `value_1` what the row holds there and `share_1` its share of the
        blame; two more follow. pandas input gives a pandas frame with the same index, and any other a Polars frame.

        A picture has `problems` and a `reason` in place of drivers. `gallery` names a web page to write, which shows
        the pictures that are flagged.
        """
        if self._takes_pictures(X):
            return self.pictures_.explain(X, gallery, **reading)
        if gallery is not None:
            raise UnsmudgeError("Only pictures have a gallery. Leave it out.")
        frame = pl.concat([self._explained(block) for block in self._blocks(X, **reading)])
        frame.insert_column(0, pl.Series("row", np.arange(len(frame))))
        return frame.to_pandas().set_axis(X.index) if is_pandas_like_dataframe(X) else frame

    def embed(self, X: Any, **reading: Any) -> np.ndarray:
        """Each row's latent code, computed with the values that look wrong replaced by what the rest imply.

        For pictures under the default model, it is the description that they are compared by.
        """
        if self._takes_pictures(X):
            return self.pictures_.embed(X, **reading)
        return np.concatenate([self.scorer_.embed(block.x) for block in self._blocks(X, **reading)])

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, which `unsmudge.load` opens. It holds rows of the data, rescaled."""
        check_is_fitted(self)
        if hasattr(self, "pictures_"):
            return self.pictures_.save(path)
        used = self.features_.columns if isinstance(self.features_, TableFeatures) else []
        state = {
            "parameters": stored(self.get_params(deep=False)),
            "scorer": self.scorer_.to_state(),
            "width": self.n_features_in_,
        }
        write_model(Path(path), "rows", state | {"columns": self.columns_, "used": list(map(column_state, used))})

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The detector that `save` wrote."""
        if "pictures" in state:
            pictures = PictureDetector.from_state(state)
            return cls(**pictures.parameters)._holding(pictures)
        scorer = Scorer.from_state(state["scorer"])
        detector = cls(scorer.model, **state["parameters"])
        detector.scorer_, detector.offset_ = scorer, -scorer.threshold
        detector.n_features_in_, detector.columns_ = state["width"], state["columns"]
        used = list(map(restore_column, state["used"]))
        detector.features_ = TableFeatures(used) if used else MatrixFeatures(state["width"])
        detector._name_features()
        return detector

    def _name_features(self) -> None:
        """An array's columns are only numbered, and scikit-learn tells that by the lack of this attribute."""
        names = [column["name"] for column in self.columns_]
        if names != [str(at) for at in range(len(names))]:
            self.feature_names_in_ = np.array(names, object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "offset_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _holding(self, pictures: PictureDetector) -> Self:
        self.pictures_, self.offset_ = pictures, -pictures.inspector.threshold
        return self

    def _takes_pictures(self, X: Any) -> bool:
        check_is_fitted(self)
        if (fitted := hasattr(self, "pictures_")) != holds_pictures(X):
            kinds = ("pictures", "a table") if fitted else ("a table", "pictures")
            raise UnsmudgeError("This detector was fitted on {}, and was given {}. Fit a new one.".format(*kinds))
        return fitted

    def _learn_columns(self, source: Source, rng: np.random.Generator) -> np.ndarray:
        """Decide what each column is, and return the rows to fit on as numbers."""
        names = distinct_names(source.names)
        ignored = {at for name in listed(self.ignore) for at in require(name, source.names)}
        kinds = {names[at]: kind for name, kind in (self.kinds or {}).items() for at in require(name, source.names)}
        read = [at for at in range(len(names)) if at not in ignored]
        if not read:
            raise UnsmudgeError(f"Every column of {source.label} is ignored.")
        text = draw_sample(source, read, np.empty(0, int), rng).text
        require_rows(len(text))
        hints = TableOptions(decimal=self.decimal, day_order=self.day_order).hints
        storage = [source.storage[at] for at in read]
        columns = infer_columns(text, [names[at] for at in read], storage, kinds, listed(self.missing), hints)
        used = [slot for slot, column in enumerate(columns) if width_of(column)]
        if not used:
            raise UnsmudgeError(f"{source.label} has no column of numbers, dates or categories to compare rows by.")
        known = {
            column.name: {"kind": column.kind, "used": bool(width_of(column)), "notes": column.notes}
            for column in columns
        }
        unread = {"kind": "ignored", "used": False, "notes": []}
        self.columns_ = [{"name": name} | known.get(name, unread) for name in names]
        self.features_ = features = TableFeatures([columns[slot] for slot in used])
        self.n_features_in_ = len(names)
        self._name_features()
        return features.numbers(text[fitting_rows(len(text), features.width, rng), used])

    def _validated(self, X: Any, reset: bool) -> Any:
        if isinstance(X, Source | str | os.PathLike):
            raise UnsmudgeError("This detector was fitted on a matrix, so it has no column names to read a file by.")
        try:
            return validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32], ensure_all_finite=False
            )
        except ValueError as error:
            raise UnsmudgeError(str(error).partition("\n")[0]) from None

    def _blocks(self, X: Any, **reading: Any) -> Iterator[NumberedRows]:
        X = _array_or_table(X)
        if isinstance(self.features_, MatrixFeatures):
            return track(self.features_.blocks(self._validated(X, reset=False)), "Scoring", None)
        source = open_table(X, ReadOptions(**reading))
        positions = self._locate(source, by_position=isinstance(X, np.ndarray))
        return track(_at_least_one(self.features_.blocks(source, positions), source), "Scoring", None)

    def _locate(self, source: Source, by_position: bool) -> list[int]:
        """Where the used columns stand in `source`. Unused ones may be absent, and a table's may have moved."""
        fitted = [column["name"] for column in self.columns_]
        if by_position and len(source.names) != len(fitted):
            raise UnsmudgeError(f"X has {len(source.names)} columns, but the detector was fitted on {len(fitted)}.")
        positions = {name: at for at, name in enumerate(fitted if by_position else distinct_names(source.names))}
        used = [column["name"] for column in self.columns_ if column["used"]]
        differences = {"lacks": set(used) - set(positions), "adds": set(positions) - set(fitted)}
        if found := [f"{verb} {_some(names)}" for verb, names in differences.items() if names]:
            raise UnsmudgeError(f"{source.label} has other columns than at fitting: it {', and '.join(found)}.")
        return [positions[name] for name in used]

    def _explained(self, block: NumberedRows) -> pl.DataFrame:
        scores = self.scorer_.score(block.x)
        found: dict[str, Any] = {} if block.lines is None else {"line": block.lines}
        found |= {"score": scores.score, "flagged": scores.score > self.scorer_.threshold}
        for rank, (positions, share) in enumerate(zip(scores.drivers.T, scores.shares.T, strict=True), start=1):
            found[f"column_{rank}"] = self.features_.names.gather(positions)
            found[f"value_{rank}"], found[f"share_{rank}"] = block.cells(positions), share
        return pl.DataFrame(found | dict(zip(self.scorer_.parts, scores.parts.T, strict=True)))


def _array_or_table(X: Any) -> Any:
    if sparse.issparse(X) or isinstance(X, Source | str | os.PathLike | pl.LazyFrame) or hasattr(X, "columns"):
        return X
    try:
        array = np.asarray(X)
    except ValueError:
        raise UnsmudgeError("The rows of X differ in length.") from None
    if array.ndim != 2:
        raise UnsmudgeError(f"X has shape {array.shape}. Reshape your data to (rows, columns).")
    return array


def _is_matrix(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in "biufc"


def _at_least_one(blocks: Iterable[NumberedRows], source: Source) -> Iterator[NumberedRows]:
    block = None
    for block in blocks:
        yield block
    if block is None:
        raise UnsmudgeError(f"{source.label} has no rows to score.")


def _some(names: set[str]) -> str:
    return ", ".join(map(repr, sorted(names)[:5])) + f" and {len(names) - 5} more" * (len(names) > 5)
