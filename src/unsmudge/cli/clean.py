"""`unsmudge clean`"""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unsmudge.errors import UnsmudgeError


class RepairChoice(StrEnum):
    sure = "sure"
    likely = "likely"
    blank = "blank"
    none = "none"


def command(
    data: Annotated[Path, Argument(metavar="INPUT", help="A CSV, TSV, Parquet, xlsx or JSON Lines file.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Default: NAME.unsmudge in the current folder.")
    ] = None,
    repair: Annotated[
        RepairChoice, Option(help="Apply the sure findings, or all; make them all missing; or only report.")
    ] = RepairChoice.sure,
    trusted: Annotated[
        Path | None, Option(metavar="FILE", help="A few labels: columns row (or file) and label (clean or dirty).")
    ] = None,
    rule: Annotated[
        list[str] | None, Option(help='"zip -> city,state", "0 <= age <= 120" or "size in S,M,L". Repeatable.')
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Never evidence, never judged: use it for a prediction target.")
    ] = None,
    protect: Annotated[list[str] | None, Option(metavar="COLUMN", help="Judged, but never changed.")] = None,
    kinds: Annotated[
        list[str] | None,
        Option("--as", metavar="COLUMN=KIND", help="Such as real, count, ordinal, category, date, code or text."),
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Another text that means a missing value.")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="auto, or one of the papers' models, such as rvae.")] = "auto",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting of the model.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same input and seed give the same result.")] = 0,
    using: Annotated[
        Path | None, Option(metavar="MODEL", help="Check new data with a saved model, without training.")
    ] = None,
    fail_above: Annotated[
        str | None, Option(metavar="SHARE", help="Exit 1 if a larger share of rows has findings, as 0.05 or 5%.")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="CHARACTER", help="Between fields; 'tab' for a tab. Default: inferred.")
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Such as utf-8 or cp1252. Default: inferred.")] = None,
    header_line: Annotated[
        int | None, Option(metavar="N", min=0, help="The line with the column names; 0 for none. Default: inferred.")
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The sheet of a workbook. Default: the first with data.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar="MARK", help="'.' or ','. Default: inferred.")] = None,
    day_order: Annotated[str | None, Option(metavar="ORDER", help="dmy, mdy or ymd. Default: inferred.")] = None,
) -> None:
    """Find what is wrong in a table, and repair what is certain."""
    limit = None if fail_above is None else _share(fail_above)
    from unsmudge.api.cleaning import clean
    from unsmudge.cli.terminal import print_summary, progress_bar

    folder = output or default_folder(data)
    with progress_bar():
        result = clean(
            data,
            output=folder,
            repair=repair.value,
            trusted=trusted,
            rules=rule or (),
            ignore=ignore or (),
            protect=protect or (),
            kinds=assignments("--as", kinds),
            missing=missing or (),
            model=model,
            settings=assignments("--set", settings),
            seed=seed,
            using=using,
            separator=separator,
            encoding=encoding,
            header_line=header_line,
            sheet=sheet,
            decimal=decimal,
            day_order=day_order,
        )
    print_summary(result, data, folder)
    if limit is not None and (share := result.summary["share_of_rows"]) > limit:
        typer.echo(f"unsmudge: {share:.2%} of rows have findings, above the limit of {limit:.2%}.", err=True)
        raise typer.Exit(1)


def default_folder(data: Path) -> Path:
    stem = Path(data.resolve().name.removesuffix(".gz")).stem
    return Path((re.sub(r"[*?\[\]]", "", stem).strip(".") or "data") + ".unsmudge")


def assignments(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in given or ()]
    for key, _, value in pairs:
        if not key:
            raise UnsmudgeError(f"{option} takes NAME=VALUE, but got {value!r}.")
    return {key: value for key, _, value in pairs}


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise UnsmudgeError(f"--fail-above takes a share from 0 to 1, such as 0.05 or 5%, but got {text!r}.")
    return share
