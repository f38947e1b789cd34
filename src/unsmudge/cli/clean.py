"""`unsmudge clean`"""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unsmudge.cli import options
from unsmudge.errors import UnsmudgeError


class RepairChoice(StrEnum):
    sure = "sure"
    tidy = "tidy"
    likely = "likely"
    blank = "blank"
    none = "none"


def command(
    data: Annotated[str, Argument(metavar="INPUT", help=f"{options.TABLES}. Or a folder or .npy file of images.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Default: NAME.unsmudge in the current folder.")
    ] = None,
    repair: Annotated[
        RepairChoice | None,
        Option(help="Apply what is sure (the default), only tidying, or all; make all missing; or only report."),
    ] = None,
    recipe: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file of options, rules, and values to keep or map.")
    ] = None,
    trusted: Annotated[
        Path | None, Option(metavar="FILE", help="Checked rows: row (or file), and label or column and value.")
    ] = None,
    rule: Annotated[
        list[str] | None,
        Option(
            help='"zip -> city,state", "total = qty * price", "0 <= age <= 120", "size in S,M,L", "id unique", '
            '"email required", "sku matches PATTERN" or "shipped >= ordered".'
        ),
    ] = None,
    ignore: options.Ignore = None,
    protect: Annotated[list[str] | None, Option(metavar="COLUMN", help="Judged, but never changed.")] = None,
    kinds: options.Kinds = None,
    missing: options.Missing = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Puts readings in order, so that their neighbours are evidence.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="With --time: tells one series from another. Repeatable.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="Rank these labels by how likely they are wrong. Never changed.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="auto (the default), or one of the papers' models, such as rvae.")
    ] = None,
    settings: options.Settings = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The same input and seed give the same result. Default: 0.")
    ] = None,
    using: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Check new data with a saved model, or with a run's folder and its recipe."),
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="The model's or recipe's column OLD is now called NEW.")
    ] = None,
    fail_above: Annotated[
        str | None, Option(metavar="SHARE", help="Exit 1 if a larger share of rows has findings, as 0.05 or 5%.")
    ] = None,
    fail_on: Annotated[
        list[str] | None, Option(metavar="CAUSE", help="Count only these findings, such as rule. Repeatable.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the judging of a table over a Dask cluster.")
    ] = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    header_line: options.HeaderLine = None,
    sheet: options.Sheet = None,
    cells: options.Range = None,
    table: options.Table = None,
    query: options.Query = None,
    key: options.Key = None,
    decimal: options.Decimal = None,
    day_order: options.DayOrder = None,
) -> None:
    """Find what is wrong in a table or a set of images, and repair what is certain."""
    from unsmudge.api.cleaning import clean
    from unsmudge.cli.terminal import print_summary, progress_bar
    from unsmudge.recipe import RecipeFile

    written = {} if recipe is None else RecipeFile.read(recipe).recipe.keywords
    if recipe and "output" in written:
        output = output or recipe.parent / written["output"]
    folder = output or default_folder(data, table or written.get("table"))
    with progress_bar():
        result = clean(
            data,
            output=folder,
            repair=None if repair is None else repair.value,
            recipe=recipe,
            trusted=trusted,
            rules=rule or (),
            ignore=ignore or (),
            protect=protect or (),
            kinds=assignments("--as", kinds),
            missing=missing or (),
            time=time,
            by=by or (),
            target=target,
            model=model,
            settings=assignments("--set", settings),
            seed=seed,
            using=using,
            rename=assignments("--rename", rename),
            fail_above=fail_above,
            fail_on=fail_on or (),
            scheduler=scheduler,
            separator=separator,
            encoding=encoding,
            header_line=header_line,
            sheet=sheet,
            range=cells,
            table=table,
            query=query,
            key=key,
            decimal=decimal,
            day_order=day_order,
        )
    print_summary(result, result.run.input.label, folder)
    if not (gate := result.gate).passed:
        of = f" ({', '.join(gate.causes)})" * bool(gate.causes)
        share = f"{gate.share:.2%}" if gate.share >= 1e-4 else "Under 0.01%"
        typer.echo(f"unsmudge: {share} of rows have findings{of}, above the limit of {gate.limit:.2%}.", err=True)
        raise typer.Exit(1)


def default_folder(data: str | Path, table: str | None = None) -> Path:
    from unsmudge.files.databases.address import is_address, without_password

    name = Path(without_password(str(data)).partition("?")[0] if is_address(str(data)) else data).resolve().name
    stem = Path(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", name)).stem if name != "-" else ""
    return Path((re.sub(r'[*?\[\]/\\:"]', "", table or stem).strip(".") or "data") + ".unsmudge")


def assignments(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = [text.rpartition("=") for text in given or ()]
    for key, _, value in pairs:
        if not key:
            raise UnsmudgeError(f"{option} takes NAME=VALUE, but got {value!r}.")
    return {key: value for key, _, value in pairs}
