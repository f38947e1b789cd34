"""`unsmudge clean`"""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from unsmudge.cli import options
from unsmudge.errors import UnsmudgeError

LARGE_BYTES = 50_000_000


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
        RepairChoice, Option(help="Apply what is sure, only tidying, or all; make all missing; or only report.")
    ] = RepairChoice.sure,
    trusted: Annotated[
        Path | None, Option(metavar="FILE", help="Checked rows: row (or file), and label or column and value.")
    ] = None,
    rule: Annotated[
        list[str] | None,
        Option(help='"zip -> city,state", "total = qty * price", "0 <= age <= 120" or "size in S,M,L".'),
    ] = None,
    ignore: options.Ignore = None,
    protect: Annotated[list[str] | None, Option(metavar="COLUMN", help="Judged, but never changed.")] = None,
    kinds: options.Kinds = None,
    missing: options.Missing = None,
    model: Annotated[str, Option(metavar="NAME", help="auto, or one of the papers' models, such as rvae.")] = "auto",
    settings: options.Settings = None,
    seed: options.Seed = 0,
    using: options.Using = None,
    fail_above: Annotated[
        str | None, Option(metavar="SHARE", help="Exit 1 if a larger share of rows has findings, as 0.05 or 5%.")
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
    limit = None if fail_above is None else _share(fail_above)
    from unsmudge.api.cleaning import clean
    from unsmudge.cli.terminal import print_summary, progress_bar
    from unsmudge.files.images.sets import holds_images
    from unsmudge.files.tables.opening import parquet_parts
    from unsmudge.models import devices

    size = sum(part.stat().st_size for part in parquet_parts(Path(data)) or [Path(data)] if part.is_file())
    # With a saved model or a large table, the time goes on judging rather than on training.
    if not holds_images(data) and (using or size > LARGE_BYTES):
        devices.run_threads_side_by_side()
    folder = output or default_folder(data, table)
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
    if limit is not None and (share := result.summary["share_of_rows"]) > limit:
        typer.echo(f"unsmudge: {share:.2%} of rows have findings, above the limit of {limit:.2%}.", err=True)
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


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise UnsmudgeError(f"--fail-above takes a share from 0 to 1, such as 0.05 or 5%, but got {text!r}.")
    return share
