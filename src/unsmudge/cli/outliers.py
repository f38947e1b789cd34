"""`unsmudge outliers`"""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from unsmudge.cli import options
from unsmudge.cli.clean import assignments, default_folder
from unsmudge.errors import UnsmudgeError

EXAMPLES = 5
_OUR_HEADER = re.compile(rb"(\xef\xbb\xbf)?row,(line,)?score,flagged,column_1,")
_WORTH_NAMING = 0.1


def command(
    data: Annotated[str, Argument(metavar="INPUT", help=f"{options.TABLES}.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Default: NAME.outliers.csv in the current folder.")
    ] = None,
    contamination: Annotated[
        float | None, Option(metavar="SHARE", help="The share of rows to flag. Default: decided from the scores.")
    ] = None,
    ignore: options.Ignore = None,
    kinds: options.Kinds = None,
    missing: options.Missing = None,
    model: Annotated[str, Option(metavar="NAME", help="auto, or woe for the paper's model.")] = "auto",
    settings: options.Settings = None,
    seed: options.Seed = 0,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Save the fitted detector to this file.")] = None,
    using: options.Using = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    cells: options.Range = None,
    table: options.Table = None,
    query: options.Query = None,
    decimal: options.Decimal = None,
    day_order: options.DayOrder = None,
) -> None:
    """Score every row of a table, and flag those that don't belong."""
    import polars as pl

    from unsmudge.api.loading import load
    from unsmudge.api.outliers import OutlierDetector
    from unsmudge.cli.terminal import progress_bar
    from unsmudge.files.output import replacing
    from unsmudge.files.safe_csv import write_safe_csv
    from unsmudge.files.tables.opening import open_table
    from unsmudge.files.tables.source import ReadOptions

    source = open_table(data, ReadOptions(separator, encoding, header_line, sheet, cells, table, query))
    output = output or default_folder(data, table).with_suffix(".outliers.csv")
    _check_targets(output, save, source.paths)
    detector = OutlierDetector(
        model,
        contamination=contamination,
        settings=assignments("--set", settings) or None,
        ignore=ignore or (),
        kinds=assignments("--as", kinds) or None,
        missing=missing or (),
        decimal=decimal,
        day_order=day_order,
        random_state=seed,
    )
    with progress_bar():
        if using is None:
            detector.fit(source)
        elif detector.get_params() != OutlierDetector().get_params():
            raise UnsmudgeError("A saved detector keeps the options it was fitted with. Leave them out, or fit anew.")
        elif not isinstance(detector := load(using), OutlierDetector):
            raise UnsmudgeError(f"{using} is a model for unsmudge clean. Make one with unsmudge outliers --save.")
        found = detector.explain(source).sort("score", descending=True, maintain_order=True)
    with replacing(output) as draft:
        write_safe_csv(found.with_columns(pl.col(pl.Float32, pl.Float64).round(4)), draft)
    if save:
        detector.save(save)
    _print_summary(detector, found, source, output)


def _check_targets(output: Path, save: Path | None, inputs: list[Path]) -> None:
    """Fail before any work if a file can't be written, or would replace one that this command didn't write."""
    if output.suffix.lower() != ".csv":
        raise UnsmudgeError(f"{output}: the scores are written as CSV. Give a name that ends in .csv.")
    taken = {path.resolve() for path in inputs}
    for target, is_ours in ((output, _holds_scores), (save, _holds_detector)):
        if target is None:
            continue
        if not target.parent.is_dir():
            raise UnsmudgeError(f"Cannot write {target}: there is no folder {target.parent}.")
        if target.resolve() in taken or (target.exists() and not (target.is_file() and is_ours(target))):
            raise UnsmudgeError(f"{target} is in use for something else. Move it, or choose another name.")
        taken.add(target.resolve())


def _holds_scores(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_OUR_HEADER.match(file.read(100)))


def _holds_detector(path: Path) -> bool:
    from unsmudge.files.model_file import read_model

    try:
        return read_model(path)[0] == "rows"
    except UnsmudgeError:
        return False


def _print_summary(detector: Any, found: Any, source: Any, output: Path) -> None:
    from unsmudge.cli.terminal import WIDTH, say

    kinds = Counter(column["kind"] for column in detector.columns_)
    say(f"{source.label}: " + ", ".join(f"{key.replace('_', ' ')} {value!r}" for key, value in source.details.items()))
    say("Columns: " + ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))
    if unused := [column["name"] for column in detector.columns_ if not column["used"]]:
        say(f"Not used: {', '.join(unused)}"[:WIDTH])
    flagged, limit = found["flagged"].sum(), -detector.offset_
    say()
    say(f"Flagged {flagged:,} of {len(found):,} rows ({flagged / len(found):.1%}): a score above {limit:.1f}.")
    for row in found.head(min(flagged, EXAMPLES)).iter_rows(named=True):
        ranks = [rank for rank in "123" if rank == "1" or row.get(f"share_{rank}", 0) >= _WORTH_NAMING]
        drivers = ", ".join(f"{row[f'column_{rank}']} = {row[f'value_{rank}']}" for rank in ranks)
        place = f"line {row['line']}" if row.get("line") else f"row {row['row']}"
        say(f"  {place}: score {row['score']:.1f}, from {drivers}"[:WIDTH])
    for note in (*source.notes, *(note for column in detector.columns_ for note in column["notes"])):
        say(f"Note: {note}")
    say()
    say(f"Wrote {output}: every row, the most suspect first.")
