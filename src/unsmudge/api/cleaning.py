"""`clean`, the `Result` that it returns, and the fitted `Cleaner` that can be saved and used again."""

import copy
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unsmudge import images
from unsmudge.api.runs import OUTPUT_NAMES, Judged, stored_labels
from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import holds_images, open_images
from unsmudge.files.labels import Trusted, read_labels
from unsmudge.files.model_file import read_model, write_model
from unsmudge.files.output import check_output
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import ReadOptions, distinct_names
from unsmudge.findings import REPAIRS, Repair
from unsmudge.models import registry
from unsmudge.runs.origin import in_words, recorded
from unsmudge.runs.run import MODEL_FILE
from unsmudge.runs.subjects import ImageSubject, TableSubject
from unsmudge.tables import drivers, fitting
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.options import TableOptions, positions_of, require
from unsmudge.tables.outcome import TableOutcome

PathLike = str | os.PathLike[str]
_HAS_ITS_OWN = "A saved model has its own {}. Leave that out, or train a new model."


class Result:
    """What was found in one data set, and the data repaired. Fields with a value for every cell are made when read."""

    def __init__(self, judged: Judged, cleaner: "Cleaner", data: Any, inputs: Sequence[Path]) -> None:
        self._judged, self.outcome, self.cleaner, self._inputs = judged, judged.outcome, cleaner, inputs
        self._library = "pandas" if hasattr(data, "isetitem") else type(data).__module__.partition(".")[0]

    @property
    def cleaned(self) -> Any:
        """The data with the applied findings repaired, in the input's own type. A file gives a Polars frame."""
        return self.outcome.cleaned

    @cached_property
    def findings(self) -> Any:
        """One row a finding, most suspect first: a pandas frame or Arrow table for such input, else a Polars frame."""
        findings = self.outcome.findings
        if not self._inputs:
            findings = findings.drop("line", strict=False)
        if self._library == "pandas":
            # Columns keep their own labels, so that `frame.loc` takes them, unless labels repeat.
            names, frame = self._judged.found.source.names, findings.to_pandas()
            if len({*map(str, names)}) == len(names) and not all(isinstance(name, str) for name in names):
                frame["column"] = frame["column"].map({str(name): name for name in names}.get)
            return frame
        return findings.to_arrow() if self._library == "pyarrow" else findings

    @property
    def cell_probability(self) -> np.ndarray:
        """The chance that each cell or pixel is wrong, in the input's shape."""
        return self.outcome.cell_probability

    @property
    def row_score(self) -> np.ndarray:
        """One for each row or image; higher is more suspect."""
        return self.outcome.row_score

    @property
    def suggested(self) -> Any:
        """Like `cleaned`, with every cell replaced by what it should be if it were wrong."""
        return self.outcome.suggested

    @property
    def summary(self) -> dict[str, Any]:
        """Counts, what was inferred, and notes: the content of `summary.json`."""
        return self.outcome.summary

    def apply(self, findings: Any) -> "Result":
        """This result under an edited copy of its `findings`, a frame or a file. Edit `applied` and `suggestion`."""
        return self._with(self._judged.edited(findings))

    def write(self, folder: PathLike) -> "Result":
        """Write what `unsmudge clean` does, and return the result under any decisions that the folder holds."""
        check_output(Path(folder), OUTPUT_NAMES, self._inputs)
        return self._with(self._judged.write(Path(folder), self.cleaner.save))

    def _with(self, judged: Judged) -> "Result":
        result = copy.copy(self)
        result._judged, result.outcome = judged, judged.outcome
        vars(result).pop("findings", None)
        return result

    def _repr_html_(self) -> str:
        return self._judged.notebook_html()

    def __repr__(self) -> str:
        summary = self.summary
        return f"<Result: {summary['findings']:,} findings in {summary['rows']:,} rows, {summary['applied']:,} applied>"


class Cleaner:
    """A fitted model. It gives a row the same result whatever rows are sent with it."""

    def __init__(self, fitted: TableCleaner | images.ImageCleaner) -> None:
        self.fitted: Any = fitted
        self._job = "tables" if isinstance(fitted, TableCleaner) else "images"

    def clean(self, data: Any, **options: Any) -> Result:
        """Check new data without training. Takes `repair`, `protect`, `output` and the options for reading a file."""
        return clean(data, using=self, **options)

    def embed(self, data: Any, **reading: Any) -> np.ndarray:
        """Each row's latent code, computed with its wrong cells hidden; or each image's, once it is repaired."""
        _check_job(self, data)
        if isinstance(self.fitted, images.ImageCleaner):
            return self.fitted.embed(data)
        return self.fitted.embed(open_table(data, ReadOptions(**reading)))

    def save(self, path: PathLike) -> None:
        """Write one safetensors file. It holds values from the data."""
        write_model(Path(path), self._job, self.fitted.state())

    def __reduce__(self) -> tuple[Any, ...]:
        # Pipelines get pickled and copied; the state is plain data, where the fitted model holds compiled code.
        return _restore, (self._job, self.fitted.state())


def _restore(job: str, state: dict[str, Any]) -> Cleaner:
    return Cleaner((images.ImageCleaner if job == "images" else TableCleaner).from_state(state))


def _check_job(cleaner: Cleaner, data: Any) -> None:
    if holds_images(data) != isinstance(cleaner.fitted, images.ImageCleaner):
        raise UnsmudgeError(f"The saved model is for {cleaner._job}, which this data is not. Train a new model.")


def _refuse(options: Mapping[str, Any], message: str) -> None:
    """`message` has a place for the names of the `options` that are set."""
    if given := [name for name, value in options.items() if value]:
        raise UnsmudgeError(message.format(" and ".join(given)))


def load(path: PathLike) -> Any:
    """Open a saved `Cleaner` or `OutlierDetector`. `path` may be the output folder of `unsmudge clean`."""
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    job, state = read_model(file)
    if job == "rows":
        from unsmudge.api.outliers import OutlierDetector

        return OutlierDetector.from_state(state)
    return _restore(job, state)


def clean(
    data: Any,
    *,
    repair: Repair = "sure",
    output: PathLike | None = None,
    trusted: Trusted | None = None,
    rules: str | Sequence[str] = (),
    ignore: Any = (),
    protect: Any = (),
    kinds: Mapping[Any, str] | None = None,
    missing: str | Sequence[str] = (),
    model: Any = "auto",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    using: Cleaner | PathLike | None = None,
    scheduler: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    day_order: str | None = None,
) -> Result:
    """Learn what clean data looks like from `data` itself, find what is wrong in it, and repair that.

    Args:
        data: A pandas or Polars frame, an Arrow table, a 2-D array, or a path. For images, a folder, a .npy file or
            an (n, height, width[, channels]) array. It is never modified.
        repair: "sure" applies near-certain repairs, "likely" all findings, "blank" makes them missing, "none" reports.
        output: A folder to write the results to, checked before any training.
        trusted: A few labels, as `{3: "dirty", 8: "clean"}` or a CSV file.
        rules: Known dependencies, ranges and sets, such as "zip -> city", "0 <= age <= 120" or "size in S,M,L".
        ignore: Columns that are never evidence and never judged, such as a prediction target.
        protect: Columns that are judged but never changed.
        kinds: Kinds by column name, in place of the inferred ones.
        missing: More texts that mean a missing value.
        model: A model's name, or a configured model from `unsmudge.models`.
        settings: Changes to the model's settings.
        seed: The same data and seed give the same result.
        using: A fitted `Cleaner` or its file, to check `data` without training.
        scheduler: The address of a Dask scheduler, whose workers then judge a table's rows.
        separator, encoding, header_line, sheet: How to read a file, where what is inferred is wrong.
        decimal, day_order: "." or ",", and "dmy", "mdy" or "ymd", where values could be read two ways.
    """
    keywords = dict(locals())
    if repair not in REPAIRS:
        raise UnsmudgeError(f"repair must be one of {', '.join(REPAIRS)}, not {repair!r}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise UnsmudgeError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    options = TableOptions(
        listed(ignore),
        listed(protect),
        kinds or {},
        [str(marker) for marker in listed(missing)],
        listed(rules),
        decimal,
        day_order,
    )
    reading = ReadOptions(separator, encoding, header_line, sheet)
    cleaner = load(using) if isinstance(using, str | os.PathLike) else using
    if not isinstance(cleaner, Cleaner | None):
        raise UnsmudgeError("That model is not a cleaner. An outlier detector goes with unsmudge outliers --using.")
    if cleaner is not None:
        _check_job(cleaner, data)
        _refuse({"trusted": trusted, "settings": settings, "model": model != "auto"}, _HAS_ITS_OWN)
    if holds_images(data):
        _refuse(
            vars(options) | vars(reading) | {"scheduler": scheduler},
            "Images take no {}, which is for tables. Leave that out.",
        )
        return _clean_images(data, repair, output, cleaner, keywords)

    source = open_table(data, reading)
    if output is not None:
        check_output(Path(output), (*OUTPUT_NAMES, f"cleaned{source.extension}"), source.paths)
    if scheduler is not None:
        drivers.check_scheduler(scheduler)
    labels = read_labels(trusted, sys.maxsize)
    subject = TableSubject(source)
    reviewed = stored_labels(output, subject, labels)
    if cleaner is None:
        cleaner = Cleaner(fitting.fit(source, options, registry.resolve(model, "tables", settings), reviewed, seed))
    else:
        used = [column.name for column in cleaner.fitted.columns]
        fixed = {"rules": rules, "kinds": kinds, "missing": missing, "decimal": decimal, "day_order": day_order}
        _refuse(fixed | {"ignore": any(positions_of(name, used) for name in options.ignore)}, _HAS_ITS_OWN)

    names = distinct_names(source.names)
    protected = [names[position] for name in options.protect for position in require(name, source.names)]
    trusted_clean = [row for row, dirty in labels.items() if not dirty]
    outcome = TableOutcome(cleaner.fitted, source, repair, using is not None, protected, trusted_clean, scheduler)
    result = Result(Judged(outcome, subject, *recorded(keywords, labels, "tables")), cleaner, data, source.paths)
    return result if output is None else result.write(output)


def _clean_images(
    data: Any, repair: Repair, output: PathLike | None, cleaner: Cleaner | None, keywords: dict[str, Any]
) -> Result:
    images.check_repair(repair)
    fitted = cleaner.fitted if cleaner else None
    source = open_images(data, fitted and fitted.reader.layout)
    if output is not None:
        check_output(Path(output), (*OUTPUT_NAMES, *images.OUTPUT_NAMES), source.paths)
    labels, subject = read_labels(keywords["trusted"], source.count, source.names), ImageSubject(source)
    trusted = in_words(stored_labels(output, subject, labels)) or None
    fit = {name: keywords[name] for name in ("model", "settings", "seed")}
    fitted = fitted or images.fit(source, trusted=trusted, **fit)
    subject.outcome = fitted.clean(source, repair)
    judged = Judged(subject.outcome, subject, *recorded(keywords, labels, "images"))
    result = Result(judged, cleaner or Cleaner(fitted), data, source.paths)
    return result if output is None else result.write(output)


def listed(value: Any) -> list[Any]:
    """One name, or several, as a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int) else list(value)
