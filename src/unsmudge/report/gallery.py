"""One web page, complete in itself, that shows the pictures that don't belong."""

import base64
import io
import os
import warnings
from pathlib import Path
from typing import Any
from urllib.parse import quote

import polars as pl

from unsmudge.files.output import replacing
from unsmudge.models.core.side_by_side import side_by_side
from unsmudge.outliers.pictures.inspector import PROBLEMS, SEPARATOR
from unsmudge.outliers.pictures.reading import Levels, Pictures, Unreadable
from unsmudge.progress import track
from unsmudge.report.markup import environment

MOST_SHOWN = 60
"""Of each problem."""
_FOR_COMPARISON = 12
_SIDE = 280
_SIGNATURE = '<meta name="generator" content="unsmudge outliers">'


def by_problem(found: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The pictures with each problem that occurs, the most suspect first."""
    flagged = found.filter("flagged").sort("score", descending=True, maintain_order=True)
    having = {name: flagged.filter(pl.col("problems").str.split(SEPARATOR).list.contains(name)) for name in PROBLEMS}
    return {name: pictures for name, pictures in having.items() if len(pictures)}


def name_of(picture: dict[str, Any]) -> str:
    return picture.get("file") or f"picture {picture['row']}"


def is_gallery(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(500)


def write_gallery(path: Path, found: pl.DataFrame, pictures: Pictures, levels: Levels) -> None:
    """`found` has a row for each of the `pictures`, in their order."""

    def card(row: int) -> dict[str, Any]:
        picture = found.row(row, named=True)
        return picture | {"name": name_of(picture), "link": _link(pictures.items[row], path), "image": images[row]}

    problems = by_problem(found)
    rest = found.filter(~pl.col("flagged")).sort("strangeness", maintain_order=True)
    count = min(_FOR_COMPARISON, len(rest) // 2)
    listed = {name: each[:MOST_SHOWN] for name, each in problems.items()}
    listed |= {"unusual": rest.tail(count).reverse(), "typical": rest.head(count)}
    rows = {row for each in listed.values() for row in (*each["row"], *each["duplicate_of"].drop_nulls())}
    with warnings.catch_warnings(action="ignore"):
        drawn = side_by_side(lambda row: (row, _thumbnail(pictures, row, levels)), rows, ahead=16)
        images = dict(track(drawn, "Drawing the gallery", len(rows)))
    cards = {
        name: [
            card(row) | {"original": "duplicate" in name and card(found["duplicate_of"][row])} for row in each["row"]
        ]
        for name, each in listed.items()
    }
    template = environment().get_template("outliers.html")
    counts = {name: len(each) for name, each in problems.items()}
    page = template.render(
        title=pictures.label, total=len(found), flagged=found["flagged"].sum(), counts=counts, cards=cards
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _thumbnail(pictures: Pictures, row: int, levels: Levels) -> dict[str, Any] | None:
    try:
        image = pictures.read(row, levels, _SIDE).image
    except Unreadable:
        return None
    if (share := _SIDE / max(image.size)) < 1:
        image = image.resize(
            (max(round(share * image.width), 1), max(round(share * image.height), 1)), reducing_gap=1.5
        )
    # A tiny picture is shown enlarged, and so would be the flaws of compression.
    is_tiny = max(image.size) <= _SIDE // 3
    image.save(content := io.BytesIO(), kind := "png" if is_tiny else "jpeg", quality=85)
    return {"address": f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}", "tiny": is_tiny}


def _link(item: Any, page: Path) -> str | None:
    """Relative, so that it holds when the folder and the page move together."""
    if not isinstance(item, Path):
        return None
    try:
        return "./" + quote(os.fsencode(Path(os.path.relpath(item.resolve(), page.resolve().parent)).as_posix()))
    except ValueError:  # on another drive
        return item.resolve().as_uri()
