"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

TABLES = "A table in a CSV, Excel, Parquet, Arrow or JSON file; a database's file or address; or - for standard input"

Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="Never evidence, never judged: use it for a prediction target.")
]
Kinds = Annotated[
    list[str] | None,
    Option("--as", metavar="COLUMN=KIND", help="Such as real, count, ordinal, category, date, code or text."),
]
Missing = Annotated[list[str] | None, Option(metavar="TEXT", help="Another text that means a missing value.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting of the model.")]
Seed = Annotated[int, Option(metavar="N", help="The same input and seed give the same result.")]
Using = Annotated[Path | None, Option(metavar="MODEL", help="Check new data with a saved model, without training.")]
Separator = Annotated[
    str | None, Option(metavar="CHARACTER", help="Between fields; 'tab' for a tab. Default: inferred.")
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="Such as utf-8 or cp1252. Default: inferred.")]
HeaderLine = Annotated[
    str | None, Option(metavar="N", help="The line with the column names; 1-2 for two; 0 for none. Default: inferred.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook. Default: the first with a table.")]
Range = Annotated[str | None, Option("--range", metavar="CELLS", help="Where a sheet's table is, such as A3:W20.")]
Table = Annotated[str | None, Option(metavar="NAME", help="The table of a database, or the file in a zip archive.")]
Query = Annotated[str | None, Option(metavar="SQL", help="A SELECT that gives the rows, in place of a whole table.")]
Key = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Tells rows apart, for decisions to follow them and for repairs.sql. Repeatable."),
]
Decimal = Annotated[str | None, Option(metavar="MARK", help="'.' or ','. Default: inferred.")]
DayOrder = Annotated[str | None, Option(metavar="ORDER", help="dmy, mdy or ymd. Default: inferred.")]
