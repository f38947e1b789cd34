"""From findings, which name their columns, to changes that a `Source` can make."""

import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import LONGEST_CELL, Source, distinct_names
from unsmudge.files.tables.typed import from_text


def applied_changes(source: Source, ledger: pl.LazyFrame) -> pl.DataFrame:
    names = distinct_names(source.names)
    position = pl.col("column").replace_strict(names, range(len(names)), return_dtype=pl.Int64)
    return ledger.filter("applied").select("row", position.alias("position"), "text").sort("row", "position").collect()


def check_texts(source: Source, cells: pl.DataFrame) -> None:
    """Refuse new texts that the table cannot hold."""
    names, encoding = distinct_names(source.names), source.details.get("encoding", "utf-8")
    texts = cells.drop_nulls("text").unique(["column", "text"], keep="first", maintain_order=True)
    for (name,), part in texts.partition_by("column", as_dict=True).items():
        dtype = source.dtype(names.index(name))
        typed = part.select("row", "line", "text", fits=from_text(part["text"], dtype).is_not_null())
        for row, line, text, fits in typed.iter_rows():
            problem = None if fits else f"is no {dtype} value"
            if len(text) > LONGEST_CELL or "\0" in text:
                problem = "is too long, or is not text"
            elif text.encode(encoding, "replace").decode(encoding) != text:
                problem = f"has letters that the file's encoding, {encoding}, lacks"
            if problem:
                place = f"Line {line}" if line else f"Row {row}"
                raise UnsmudgeError(f"{place}, column {name!r}: {text[:60]!r} {problem}. Give another value.")
