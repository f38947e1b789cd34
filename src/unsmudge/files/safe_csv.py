"""CSV files of our own that hold users' text, which a spreadsheet must not run as a formula."""

from pathlib import Path

import polars as pl

_RISKY = r"^'*\s*[=+\-@\t\r＝＋－＠]"
_PLAIN_NUMBER = r"^-\d+([.,]\d+)*([eE][+-]?\d+)?$"


def write_safe_csv(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Text that could start a formula gets an apostrophe in front. The byte order mark tells Excel the encoding."""

    def guarded(name: str) -> pl.Expr:
        text = pl.col(name)
        risky = text.str.contains(_RISKY) & ~text.str.contains(_PLAIN_NUMBER)
        return pl.when(risky).then("'" + text).otherwise(text).alias(name)

    texts = [name for name, dtype in frame.collect_schema().items() if dtype == pl.String]
    frame.lazy().with_columns(map(guarded, texts)).sink_csv(path, include_bom=True)


def unguarded(text: pl.Expr) -> pl.Expr:
    """The text as it was before `write_safe_csv`."""
    return pl.when(text.str.starts_with("'") & text.str.contains(_RISKY)).then(text.str.slice(1)).otherwise(text)
