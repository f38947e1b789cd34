"""`clean`, the `Result` that it returns, and the fitted `Cleaner` that can be saved and used again."""

import copy
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe

from unsmudge import images
from unsmudge.api.arguments import PathLike, listed
from unsmudge.decisions import labels_of, with_reviews
from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.sets import holds_images, open_images
from unsmudge.files.labels import Trusted, read_labels, read_trusted
from unsmudge.files.model_file import write_model
from unsmudge.files.output import check_output
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import ReadOptions, distinct_names
from unsmudge.findings import REPAIRS, Repair
from unsmudge.models import devices, registry
from unsmudge.report.image_exhibits import image_exhibits
from unsmudge.report.table_exhibits import table_exhibits
from unsmudge.runs.folder import OUTPUT_NAMES, stored_model
from unsmudge.runs.origin import in_words, recorded
from unsmudge.runs.run import Run, stored_decisions
from unsmudge.tables import drivers, fitting
from unsmudge.tables.checked import Said
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.options import TableOptions, positions_of, require
from unsmudge.tables.stream import TableScan

_NO_CLEANER = "That model is not a cleaner. An outlier detector goes with unsmudge outliers --using."
_HAS_ITS_OWN = "A saved model has its own {}. Leave that out, or train a new model."


class Result:
    """What was found in one data set, and the data repaired. Fields with a value for every cell are made when read."""

    def __init__(self, run: Run, outcome: TableScan | images.ImageOutcome, cleaner: "Cleaner", data: Any) -> None:
        self.run, self.outcome, self.cleaner = run, outcome, cleaner
        self._library = "pandas" if is_pandas_like_dataframe(data) else type(data).__module__.partition(".")[0]

    @property
    def cleaned(self) -> Any:
        """The data with the applied findings repaired, in the input's own type. A file gives a Polars frame."""
        return self.run.cleaned

    @cached_property
    def findings(self) -> Any:
        """One row a finding, most suspect first: a pandas frame or Arrow table for such input, else a Polars frame."""
        findings = self.run.findings
        if not self.run.input.paths:
            findings = findings.drop("line", strict=False)
        if self._library == "pandas":
            # Columns keep their own labels, so that `frame.loc` takes them, unless labels repeat.
            names, frame = self.run.input.names or (), findings.to_pandas()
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
        return self.run.summary

    def propose_labels(self, count: int = 20) -> list[int]:
        """The rows or images most worth checking. Say what you find in them with `trusted`."""
        return self.outcome.propose_labels(count)

    def apply(self, findings: Any) -> "Result":
        """This result under an edited copy of its `findings`, a frame or a file. Edit `applied` and `suggestion`."""
        return self._with(self.run.edited(findings))

    def write(self, folder: PathLike) -> "Result":
        """Write what `unsmudge clean` does, and return the result under any decisions that the folder holds."""
        check_output(Path(folder), OUTPUT_NAMES, self.run.input.paths)
        return self._with(self.run.write(Path(folder), self.cleaner.save))

    def _with(self, run: Run) -> "Result":
        result = copy.copy(self)
        result.run = run
        vars(result).pop("findings", None)
        return result

    def _repr_html_(self) -> str:
        return self.run.notebook_html()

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
        devices.claim_process()
        _check_job(self, data)
        if isinstance(self.fitted, images.ImageCleaner):
            return self.fitted.embed(data)
        return self.fitted.embed(open_table(data, ReadOptions(**reading)))

    def save(self, path: PathLike) -> None:
        """Write one safetensors file. It holds values from the data."""
        write_model(Path(path), self._job, self.fitted.state())

    def __reduce__(self) -> tuple[Any, ...]:
        # Pipelines get pickled and copied; the state is plain data, where the fitted model holds compiled code.
        return Cleaner.from_state, (self._job, self.fitted.state())

    @classmethod
    def from_state(cls, job: str, state: dict[str, Any]) -> "Cleaner":
        if job == "rows":
            raise UnsmudgeError(_NO_CLEANER)
        return cls((images.ImageCleaner if job == "images" else TableCleaner).from_state(state))


def _check_job(cleaner: Cleaner, data: Any) -> None:
    if holds_images(data) != isinstance(cleaner.fitted, images.ImageCleaner):
        raise UnsmudgeError(f"The saved model is for {cleaner._job}, which this data is not. Train a new model.")


def _refuse(options: Mapping[str, Any], message: str) -> None:
    """`message` has a place for the names of the `options` that are set."""
    if given := [name for name, value in options.items() if value]:
        raise UnsmudgeError(message.format(" and ".join(given)))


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
    header_line: int | str | None = None,
    sheet: str | None = None,
    range: str | None = None,
    table: str | None = None,
    query: str | None = None,
    key: str | Sequence[str] | None = None,
    decimal: str | None = None,
    day_order: str | None = None,
) -> Result:
    """Learn what clean data looks like from `data` itself, find what is wrong in it, and repair that.

    Args:
        data: A pandas or Polars frame, an Arrow table, a 2-D array, a path or a database's address. For images, a
            folder, a .npy file or an (n, height, width[, channels]) array. It is never modified.
        repair: "sure" mends how cells are written and what `rules` settle, "tidy" only case, spacing and format,
            "likely" applies all findings, "blank" makes them missing, and "none" only reports.
        output: A folder to write the results to, checked before any training.
        trusted: A few labels or corrections, as `{3: "dirty", 8: "clean", 17: {"city": "Leeds"}}` or a CSV file.
        rules: What you know, such as "zip -> city", "total = quantity * price", "0 <= age <= 120" or "size in S,M,L".
        ignore: Columns that are never evidence and never judged, such as a prediction target.
        protect: Columns that are judged but never changed.
        kinds: Kinds by column name, in place of the inferred ones.
        missing: More texts that mean a missing value.
        model: A model's name, or a configured model from `unsmudge.models`.
        settings: Changes to the model's settings.
        seed: The same data and seed give the same result.
        using: A fitted `Cleaner` or its file, to check `data` without training.
        scheduler: The address of a Dask scheduler, whose workers then judge a table's rows.
        separator, encoding, header_line, sheet, range: How to read a file, where what is inferred is wrong.
        table, query: What to read from a database.
        key: The columns that tell a database's rows apart. With them, the output includes `repairs.sql`.
        decimal, day_order: "." or ",", and "dmy", "mdy" or "ymd", where values could be read two ways.
    """
    keywords, folder = dict(locals()), None if output is None else Path(output)
    devices.claim_process()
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
    reading = ReadOptions(separator, encoding, header_line, sheet, range, table, query, key)
    cleaner = Cleaner.from_state(*stored_model(using)) if isinstance(using, str | os.PathLike) else using
    if not isinstance(cleaner, Cleaner | None):
        raise UnsmudgeError(_NO_CLEANER)
    if cleaner is not None:
        _check_job(cleaner, data)
        _refuse({"trusted": trusted, "settings": settings, "model": model != "auto"}, _HAS_ITS_OWN)
    if holds_images(data):
        _refuse(
            vars(options) | vars(reading) | {"scheduler": scheduler},
            "Images take no {}, which is for tables. Leave that out.",
        )
        return _clean_images(data, repair, folder, cleaner, keywords)

    source = open_table(data, reading)
    if folder is not None:
        check_output(folder, (*OUTPUT_NAMES, *source.output_names), source.paths)
    if scheduler is not None:
        drivers.check_scheduler(scheduler)
    labels, corrections = read_trusted(trusted, sys.maxsize)
    decisions = stored_decisions(folder, source)
    if cleaner is None:
        said = Said(*with_reviews(labels, corrections, decisions), decisions)
        cleaner = Cleaner(fitting.fit(source, options, registry.resolve(model, "tables", settings), said, seed))
    else:
        used = [column.name for column in cleaner.fitted.columns]
        fixed = {"rules": rules, "kinds": kinds, "missing": missing, "decimal": decimal, "day_order": day_order}
        _refuse(fixed | {"ignore": any(positions_of(name, used) for name in options.ignore)}, _HAS_ITS_OWN)

    names = distinct_names(source.names)
    protected = [names[position] for name in options.protect for position in require(name, source.names)]
    scan = TableScan(cleaner.fitted, source, repair, using is not None, protected, Said(labels, corrections), scheduler)
    run = Run(
        recorded(keywords, in_words(labels) | corrections, "tables", source.address),
        source,
        scan.found,
        partial(table_exhibits, scan),
    )
    result = Result(run, scan, cleaner, data)
    return result if folder is None else result.write(folder)


def _clean_images(
    data: Any, repair: Repair, folder: Path | None, cleaner: Cleaner | None, keywords: dict[str, Any]
) -> Result:
    images.check_repair(repair)
    fitted = cleaner.fitted if cleaner else None
    source = open_images(data, fitted and fitted.reader.layout)
    if folder is not None:
        check_output(folder, (*OUTPUT_NAMES, *images.OUTPUT_NAMES), source.paths)
    labels = read_labels(keywords["trusted"], source.count, source.names)
    trusted = in_words(labels_of(stored_decisions(folder, source), given=labels)) or None
    fit = {name: keywords[name] for name in ("model", "settings", "seed")}
    fitted = fitted or images.fit(source, trusted=trusted, **fit)
    outcome = fitted.clean(source, repair)
    run = Run(recorded(keywords, in_words(labels), "images"), outcome, outcome.found, partial(image_exhibits, outcome))
    result = Result(run, outcome, cleaner or Cleaner(fitted), data)
    return result if folder is None else result.write(folder)
