"""`clean`, the `Result` that it returns, and the fitted `Cleaner` that can be saved and used again."""

import copy
import os
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_dataframe

from unsmudge.api.arguments import PathLike
from unsmudge.api.carrying import Keys, rejected_repairs
from unsmudge.api.gate import Gate, gate_of
from unsmudge.api.instructions import FITTING, Instructions
from unsmudge.decisions import labels_of, with_reviews
from unsmudge.errors import UnsmudgeError
from unsmudge.files.images.recognising import holds_images
from unsmudge.files.labels import Trusted, read_labels, read_trusted
from unsmudge.files.model_file import write_model
from unsmudge.files.output import check_output
from unsmudge.files.safe_csv import write_safe_csv
from unsmudge.files.tables.opening import STANDARD_INPUT, open_table
from unsmudge.files.tables.source import ReadOptions, Source
from unsmudge.findings import Repair
from unsmudge.models import devices, registry
from unsmudge.recipe import Recipe, recipe_of
from unsmudge.recipe.contents import READING
from unsmudge.report.table_exhibits import table_exhibits
from unsmudge.runs.folder import OUTPUT_NAMES, stored_model
from unsmudge.runs.origin import in_words, recorded
from unsmudge.runs.run import Run, stored_decisions
from unsmudge.tables import drivers, preparing
from unsmudge.tables.checked import Said
from unsmudge.tables.cleaner import TableCleaner
from unsmudge.tables.options import TableOptions
from unsmudge.tables.stream import TableScan
from unsmudge.tables.target.ranking import LABELS_FILE

if TYPE_CHECKING:  # a table's run must not wait for the libraries of images
    from unsmudge.images import ImageCleaner, ImageOutcome

_NO_CLEANER = "That model is not a cleaner. An outlier detector goes with unsmudge outliers --using."
_HAS_ITS_OWN = "A saved model has its own {}. Leave that out, or train a new model."


class Result:
    """What was found in one data set, and the data repaired. Fields with a value for every cell are made when read."""

    def __init__(
        self,
        run: Run,
        outcome: "TableScan | ImageOutcome",
        cleaner: "Cleaner",
        data: Any,
        told: Instructions,
        keys: Keys | None = None,
    ) -> None:
        self.run, self.outcome, self.cleaner, self._told, self._keys = run, outcome, cleaner, told, keys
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

    @property
    def suspect_labels(self) -> Any:
        """The rows of the `target`, most suspect first, as `findings` are: the content of `suspect_labels.csv`."""
        if (ranked := self._ranked_labels) is None:
            raise UnsmudgeError("No labels were ranked. Give clean a target, and see the summary's notes.")
        return (
            ranked.to_pandas()
            if self._library == "pandas"
            else ranked.to_arrow()
            if self._library == "pyarrow"
            else ranked
        )

    @property
    def _ranked_labels(self) -> pl.DataFrame | None:
        if not isinstance(self.outcome, TableScan) or self.outcome.labels.position is None:
            return None
        return self.outcome.labels.ranked.drop([] if self.run.input.paths else "line")

    @property
    def gate(self) -> Gate:
        """The `share` of rows that count against `fail_above` under `fail_on`, and whether it has `passed`."""
        options = self._told.recipe.keywords
        return gate_of(self.run.standing, options.get("fail_above"), options.get("fail_on", ()))

    def propose_labels(self, count: int = 20) -> list[int]:
        """The rows or images most worth checking. Say what you find in them with `trusted`."""
        return self.outcome.propose_labels(count)

    def apply(self, findings: Any) -> "Result":
        """This result under an edited copy of its `findings`, a frame or a file. Edit `applied` and `suggestion`."""
        return self._with(self.run.edited(findings))

    def write(self, folder: PathLike) -> "Result":
        """Write what `unsmudge clean` does, and return the result under any decisions that the folder holds."""
        check_output(Path(folder), OUTPUT_NAMES, self.run.input.paths)
        recipe_of(Path(folder))  # one that can't be read must fail before anything is replaced
        run = self.run.write(Path(folder), self._save)
        self._told.record(Path(folder), run.summary)
        if self._keys:
            self._keys.save(Path(folder))
        return self._with(run)

    def _save(self, model: Path) -> None:
        """What only a fit can make: the model and, beside it, the ranking of the labels."""
        self.cleaner.save(model)
        if (ranked := self._ranked_labels) is not None:
            write_safe_csv(ranked.lazy(), model.with_name(LABELS_FILE))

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
    """A fitted model, with the rules and the decisions about values that it was fitted under."""

    def __init__(self, fitted: "TableCleaner | ImageCleaner") -> None:
        self.fitted: Any = fitted
        self._job = "tables" if isinstance(fitted, TableCleaner) else "images"

    def clean(self, data: Any, **options: Any) -> Result:
        """Check new data without training. Takes the keywords of `clean`, but for those that shape a model."""
        return clean(data, using=self, **options)

    def embed(self, data: Any, **reading: Any) -> np.ndarray:
        """Each row's latent code, computed with its wrong cells hidden; or each image's, once it is repaired."""
        devices.claim_process()
        _check_job(self, data)
        if self._job == "images":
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
        if job == "tables":
            return cls(TableCleaner.from_state(state))
        from unsmudge.images import ImageCleaner

        return cls(ImageCleaner.from_state(state))


def _check_job(cleaner: Cleaner, data: Any) -> None:
    if holds_images(data) != (cleaner._job == "images"):
        raise UnsmudgeError(f"The saved model is for {cleaner._job}, which this data is not. Train a new model.")


def _refuse(options: Mapping[str, Any], message: str) -> None:
    """`message` has a place for the names of the `options` that are set."""
    if given := [name for name, value in options.items() if value]:
        raise UnsmudgeError(message.format(" and ".join(given)))


def clean(
    data: Any,
    *,
    repair: Repair | None = None,
    output: PathLike | None = None,
    recipe: PathLike | None = None,
    trusted: Trusted | None = None,
    rules: str | Sequence[str] = (),
    ignore: Any = (),
    protect: Any = (),
    kinds: Mapping[Any, str] | None = None,
    missing: str | Sequence[str] = (),
    keep: Mapping[Any, Any] | None = None,
    maps: Mapping[Any, Mapping[Any, Any]] | None = None,
    time: Any = None,
    by: Any = (),
    target: Any = None,
    model: Any = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    using: Cleaner | PathLike | None = None,
    rename: Mapping[Any, Any] | None = None,
    fail_above: float | str | None = None,
    fail_on: str | Sequence[str] = (),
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
        repair: "sure", the default, mends how cells are written and what `rules` settle, "tidy" only case, spacing
            and format, "likely" applies all findings, "blank" makes them missing, and "none" only reports.
        output: A folder to write the results to, checked before any training.
        recipe: A TOML file of options. A keyword goes before it, and adds to its lists.
        trusted: A few labels or corrections, as `{3: "dirty", 8: "clean", 17: {"city": "Leeds"}}` or a CSV file.
        rules: What you know, such as "zip -> city", "total = quantity * price", "0 <= age <= 120", "size in S,M,L",
            "id unique", "email required", "sku matches [A-Z]+" or "shipped >= ordered".
        ignore: Columns that are never evidence and never judged.
        protect: Columns that are judged but never changed.
        kinds: Kinds by column name, in place of the inferred ones.
        missing: More texts that mean a missing value.
        keep: By column, the values that are right as they stand.
        maps: By column, what to write in place of some values, as in `{"city": {"NYC": "New York"}}`.
        time, by: The column that puts readings in order, and those that tell their series apart.
        target: A column of labels to rank by how likely they are wrong. It is never changed, and never evidence.
        model: A model's name, by default "auto", or a configured model from `unsmudge.models`.
        settings: Changes to the model's settings.
        seed: The same data and seed give the same result. It is 0 by default.
        using: A fitted `Cleaner` or its file, to check `data` without training. A run's folder brings its recipe too.
        rename: From the name that a model or recipe has for a column to the one in `data`.
        fail_above, fail_on: The share of rows, and the causes, by which `Result.gate` goes.
        scheduler: The address of a Dask scheduler, whose workers then judge a table's rows.
        separator, encoding, header_line, sheet, range: How to read a file, where what is inferred is wrong.
        table, query: What to read from a database.
        key: The columns that tell rows apart, so that decisions follow them. A database also gets `repairs.sql`.
        decimal, day_order: "." or ",", and "dmy", "mdy" or "ymd", where values could be read two ways.
    """
    keywords = dict(locals())
    devices.claim_process()
    told = Instructions.of(keywords)
    folder, trusted, using = told.folder, told.paths["trusted"], told.paths["using"]
    cleaner = Cleaner.from_state(*stored_model(using)) if isinstance(using, str | os.PathLike) else using
    if not isinstance(cleaner, Cleaner | None):
        raise UnsmudgeError(_NO_CLEANER)
    job: registry.Job = "images" if holds_images(data) else "tables"
    if cleaner is not None:
        _check_job(cleaner, data)
        fixed = told.called.only(*FITTING).without("model", "seed").keywords
        _refuse({"trusted": trusted, "model": model not in (None, "auto")} | fixed, _HAS_ITS_OWN)
        told = told.inheriting(cleaner.fitted.traits.said if job == "tables" else {})
    told = told.checked(job, model)
    if job == "images":
        for_tables = told.recipe.without("repair", "model", "settings", "seed", "fail_above", "fail_on").keywords
        _refuse(for_tables | {"scheduler": scheduler}, "Images take no {}, which is for tables. Leave that out.")
        return _clean_images(data, told.keywords(data)["repair"], folder, cleaner, told)

    (source, told), ranks_labels = _opened(data, told), "target" in told.recipe.keywords
    if folder is not None:
        check_output(folder, (*OUTPUT_NAMES, *source.output_names, *[LABELS_FILE] * ranks_labels), source.paths)
    if scheduler is not None:
        drivers.check_scheduler(scheduler)
    labels, corrections = read_trusted(trusted, sys.maxsize)
    decisions = stored_decisions(folder, source)
    told = _with_rejected_repairs(told, source)
    options, keywords = TableOptions.of(told.recipe), told.keywords(data)
    if cleaner is None:
        said = Said(*with_reviews(labels, corrections, decisions), decisions)
        configured = registry.resolve(keywords["model"], "tables", keywords["settings"])
        plan = preparing.with_a_new_model(source, options, configured, said, keywords["seed"])
    else:
        plan = preparing.with_a_saved_model(source, options, cleaner.fitted)
    keys = Keys.of(source, options) if options.key and told.folders else None
    carried = keys.decisions_from(told.folders, decisions) if keys else []
    if carried:
        source.note(
            f"Earlier decisions that have followed their rows by key: {sum(len(one.cells) for one in carried):,}."
        )

    scan = TableScan(plan, keywords["repair"], Said(labels, corrections), keywords["seed"], scheduler)
    run = Run(
        recorded(keywords, in_words(labels) | corrections, "tables", source.address),
        source,
        scan.found,
        partial(table_exhibits, scan),
        carried,
    )
    result = Result(run, scan, cleaner or Cleaner(scan.experienced_cleaner), data, told, keys)
    return result if folder is None else result.write(folder)


def _opened(data: Any, told: Instructions) -> tuple[Source, Instructions]:
    """How the saved run's file was read may not suit this one, which may have another format or another sheet."""
    try:
        return open_table(data, ReadOptions(**told.recipe.only(*READING, "key").keywords)), told
    except UnsmudgeError:
        if (plain := told.without_inherited_reading()).recipe == told.recipe or data == STANDARD_INPUT:
            raise
    source = _opened(data, plain)[0]
    source.note(
        f"Left out, as it doesn't suit this input: the saved run's {', '.join((told.recipe - plain.recipe).keywords)}."
    )
    return source, plain


def _with_rejected_repairs(told: Instructions, source: Source) -> Instructions:
    """A repair that was rejected in one file is not made again in the next."""
    options, before = TableOptions.of(told.recipe), told.recipe
    for folder in told.folders:
        keep = rejected_repairs(folder, source if folder == told.folder else None).keep
        told = told.learning(
            Recipe.of(keep={name: keep[name] for name in keep if options.look_for(name, source.names)})
        )
    if learned := [*(told.recipe - before).entries]:
        source.note(
            f"Values whose repair you rejected earlier are now kept by the recipe: {len(learned):,}, "
            f"such as {learned[0][-1]!r} in {learned[0][1]!r}."
        )
    return told


def _clean_images(
    data: Any, repair: Repair, folder: Path | None, cleaner: Cleaner | None, told: Instructions
) -> Result:
    from unsmudge import images
    from unsmudge.files.images.sets import open_images
    from unsmudge.report.image_exhibits import image_exhibits

    keywords = told.keywords(data)
    images.check_repair(repair)
    fitted = cleaner.fitted if cleaner else None
    source = fitted.open(data) if fitted else open_images(data)
    if folder is not None:
        check_output(folder, (*OUTPUT_NAMES, *images.OUTPUT_NAMES), source.paths)
    labels = read_labels(keywords["trusted"], source.count, source.names)
    trusted = in_words(labels_of(stored_decisions(folder, source), given=labels)) or None
    fit = {name: keywords[name] for name in ("model", "settings", "seed")}
    fitted = fitted or images.fit(source, trusted=trusted, **fit)
    outcome = fitted.clean(source, repair)
    run = Run(recorded(keywords, in_words(labels), "images"), outcome, outcome.found, partial(image_exhibits, outcome))
    result = Result(run, outcome, cleaner or Cleaner(fitted), data, told)
    return result if folder is None else result.write(folder)
