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
_OUR_HEADER = re.compile(rb"(\xef\xbb\xbf)?row,(line,|file,)?score,flagged,(column_1|problems),")
_WORTH_NAMING = 0.1


def command(
    data: Annotated[str, Argument(metavar="INPUT", help=f"{options.TABLES}. Or a folder or .npy file of images.")],
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Default: NAME.outliers.csv here. A gallery goes beside it."),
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
    """Score every row of a table, or every picture, and flag those that don't belong."""
    import polars as pl

    from unsmudge.cli.terminal import progress_bar
    from unsmudge.files.output import replacing
    from unsmudge.files.safe_csv import write_safe_csv
    from unsmudge.files.tables.source import ReadOptions

    source, inputs, are_pictures = _open(
        data, ReadOptions(separator, encoding, header_line, sheet, cells, table, query)
    )
    output = output or default_folder(data, table).with_suffix(".outliers.csv")
    gallery = output.with_suffix(".html") if are_pictures else None
    _check_targets(output, gallery, save, inputs)
    parameters = {
        "model": model,
        "contamination": contamination,
        "settings": assignments("--set", settings) or None,
        "ignore": ignore or (),
        "kinds": assignments("--as", kinds) or None,
        "missing": missing or (),
        "decimal": decimal,
        "day_order": day_order,
        "random_state": seed,
    }
    with progress_bar():
        detector = _saved(using, parameters) if using else _fitted(source, are_pictures, parameters)
        found = detector.explain(source, gallery=gallery).sort("score", descending=True, maintain_order=True)
    with replacing(output) as draft:
        write_safe_csv(found.with_columns(pl.col(pl.Float32, pl.Float64).round(4)), draft)
    if save:
        detector.save(save)
    if gallery:
        _print_pictures(found, source.label, output, gallery)
    else:
        _print_summary(detector, found, source, output)


def _open(data: str, reading: Any) -> tuple[Any, list[Path], bool]:
    """The input, its paths, and whether it is pictures."""
    from unsmudge.files.tables.opening import open_table
    from unsmudge.outliers.pictures.reading import holds_pictures, open_pictures

    if not holds_pictures(data):
        return (source := open_table(data, reading)), source.paths, False
    if reading != type(reading)():
        raise UnsmudgeError(f"{data} holds pictures. Leave out the options for reading a table.")
    return open_pictures(data), [Path(data)], True


def _fitted(source: Any, are_pictures: bool, parameters: dict[str, Any]) -> Any:
    if are_pictures:
        from unsmudge.api.pictures import PictureDetector

        return PictureDetector.fit(source, parameters)
    from unsmudge.api.outliers import OutlierDetector

    return OutlierDetector(**parameters).fit(source)


def _saved(path: Path, parameters: dict[str, Any]) -> Any:
    from unsmudge.api.loading import load
    from unsmudge.api.outliers import OutlierDetector

    if parameters != OutlierDetector().get_params():
        raise UnsmudgeError("A saved detector keeps the options it was fitted with. Leave them out, or fit anew.")
    if not isinstance(detector := load(path), OutlierDetector):
        raise UnsmudgeError(f"{path} is a model for unsmudge clean. Make one with unsmudge outliers --save.")
    return detector


def _check_targets(output: Path, gallery: Path | None, save: Path | None, inputs: list[Path]) -> None:
    """Fail before any work if a file can't be written, or would replace one that this command didn't write."""
    from unsmudge.report.gallery import is_gallery

    if output.suffix.lower() != ".csv":
        raise UnsmudgeError(f"{output}: the scores are written as CSV. Give a name that ends in .csv.")
    taken = {path.resolve() for path in inputs}
    for target, is_ours in ((output, _holds_scores), (gallery, is_gallery), (save, _holds_detector)):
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


def _print_pictures(found: Any, label: str, output: Path, gallery: Path) -> None:
    from unsmudge.cli.terminal import WIDTH, say
    from unsmudge.report.gallery import by_problem, name_of
    from unsmudge.report.markup import clip_path

    flagged = found["flagged"].sum()
    say(f"{label}: flagged {flagged:,} of {len(found):,} pictures ({flagged / len(found):.1%}).")
    for problem, pictures in by_problem(found).items():
        worst = pictures.row(0, named=True)
        say(f"{len(pictures):>7,} {problem:<15} {clip_path(name_of(worst), 50)}: {worst['reason']}"[:WIDTH])
    say()
    say(f"Look at them in {gallery}. {output} lists every picture, the most suspect first.")
    say("No picture was changed.")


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
