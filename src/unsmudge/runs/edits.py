"""Reads decisions out of findings that someone has edited: `findings.csv`, or a frame."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from unsmudge.columns.missing import PLAIN_MARKERS, folded
from unsmudge.decisions import CELLS, Decision
from unsmudge.errors import UnsmudgeError
from unsmudge.files.safe_csv import unguarded
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import Source
from unsmudge.findings import KEY
from unsmudge.runs import spreadsheet

_ANSWERS = (
    spreadsheet.TRUTHS
    | dict.fromkeys(("yes", "y", "t", "x", "1", "1.0", "accept"), True)
    | dict.fromkeys(("no", "n", "f", "", "0", "0.0", "reject"), False)
)
_IN_QUOTES = re.compile(r'["“„«](.*)["”“»]', re.S)
_READ = ("row", "column", "value", "suggestion", "applied")


class Edits(NamedTuple):
    decisions: list[Decision]
    notes: list[str]


def read_edits(findings: Any, ledger: pl.DataFrame, fingerprint: str) -> Edits:
    """What differs between `findings`, a path or a frame, and the `ledger` that they were written from."""
    source, is_table = open_table(findings), ledger["column"].is_not_null().any()
    from_file, notes = isinstance(findings, str | Path), list[str]()
    lines = _matched(_lines(source, is_table, from_file), ledger)
    both = ledger.join(lines, KEY, "left", nulls_equal=True, maintain_order="left", suffix="_read")
    removed = pl.col("place").is_null()
    differs = ~removed & pl.col("suggestion_read").ne_missing(pl.col("suggestion").replace("", None))
    both = both.with_columns(wanted=pl.col("applied_read").fill_null(False), edited=differs, typed="suggestion_read")
    if from_file:
        both = _without_spreadsheet_changes(both, notes)
    both = both.with_columns(text=pl.when("edited").then("typed").otherwise("text"))
    changed = both.filter(pl.col("edited") | (pl.col("wanted") != pl.col("applied")))

    _note(notes, changed.filter(removed), "Findings that were deleted from the list count as rejected")
    _note(notes, changed.filter("edited", ~pl.col("wanted")), "New suggestions left unapplied, as applied is false")
    if len(locked := changed.filter("wanted", "locked")):
        raise UnsmudgeError(f"{locked['place'][0]}: this cell is protected or holds a formula. Set applied to false.")
    own = pl.col("text").eq_missing(pl.col("own_text"))
    parts = {
        "accept": changed.filter("wanted", own),
        "edit": changed.filter("wanted", ~own),
        "reject": changed.filter(~pl.col("wanted")).with_columns(text=pl.when(~own).then("text")),
    }
    made = [Decision(action, fingerprint, part.select(CELLS.names())) for action, part in parts.items() if len(part)]  # type: ignore[arg-type]
    return Edits(made, notes)


def _lines(source: Source, is_table: bool, from_file: bool) -> pl.DataFrame:
    """`row`, `column`, `value`, `suggestion` and `applied`, and the `place` to name in a message."""
    names = [re.sub(r"\W", "", str(name)).lower() for name in source.names]
    for name in ("row", "applied", *("column", "suggestion") * is_table):
        if names.count(name) != 1:
            problem = "has more than one" if name in names else "lacks the"
            raise UnsmudgeError(f"{source.label} {problem} column {name!r}. Keep the header as unsmudge wrote it.")
    wanted = [name for name in _READ if name in names and (is_table or name in ("row", "applied"))]
    parts = [pl.DataFrame(schema=dict.fromkeys((*_READ, "place"), pl.String))]
    for chunk in source.placed_chunks():
        numbers = pl.int_range(pl.len()) + chunk.start if chunk.lines is None else pl.lit(pl.Series(chunk.lines))
        place = pl.lit("The findings, item " if chunk.lines is None else f"{source.label}, line ")
        texts = {name: pl.col(str(names.index(name))) for name in wanted}
        texts = {name: unguarded(text) if from_file else text for name, text in texts.items()}
        parts.append(chunk.text.select(**texts, place=place + numbers.cast(pl.String)))
    text = pl.concat(parts, how="diagonal").filter(pl.any_horizontal(pl.col(wanted).is_not_null()))
    digits = pl.col("row").str.strip_chars().str.replace(r"[.,]0{1,2}$", "").str.replace_all(r"[\s.,'’](\d{3})", "$1")
    answer = pl.col("applied").fill_null("").str.strip_chars().str.to_lowercase()
    lines = text.with_columns(
        row=digits.cast(pl.Int64, strict=False),
        applied=answer.replace_strict(_ANSWERS, default=None, return_dtype=pl.Boolean),
    )
    for name, advice in (("row", "Keep the row numbers as they were"), ("applied", "Write true or false")):
        if len(bad := text.filter(lines[name].is_null())):
            raise UnsmudgeError(f"{bad['place'][0]}: {name} is {bad[name][0] or ''!r}. {advice}.")
    return lines.with_columns(pl.col("column").fill_null("")) if is_table else lines


def _matched(lines: pl.DataFrame, ledger: pl.DataFrame) -> pl.DataFrame:
    """The lines, one a finding, with the columns named as the ledger names them."""
    strays = lines.with_row_index().join(ledger, KEY, "anti", nulls_equal=True, maintain_order="left")
    columns_of, names = defaultdict(list), []
    for row, column in ledger.join(strays, "row", "semi").select(KEY).iter_rows():
        columns_of[row].append(column)
    for row, column, place in strays.select(*KEY, "place").iter_rows():
        alike = [name for name in columns_of[row] if spreadsheet.is_resaved(name, column)]
        if len(alike) != 1:
            what = f"row {row}" + f", column {column!r}" * (column is not None)
            raise UnsmudgeError(f"{place}: this run has no finding in {what}. Change only applied and suggestion.")
        names.append(alike[0])
    lines = lines.with_columns(lines["column"].scatter(strays["index"], pl.Series(names, dtype=pl.String)))
    lines = lines.unique([*KEY, "suggestion", "applied"], keep="first", maintain_order=True)
    if len(twice := lines.filter(~pl.struct(KEY).is_first_distinct())):
        raise UnsmudgeError(f"{twice['place'][0]}: an earlier line says otherwise about this finding. Keep one.")
    return lines


def _without_spreadsheet_changes(both: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Clear `edited` where only a spreadsheet has been at the suggestion."""
    changed = both.with_row_index().filter("edited")
    if changed.is_empty():
        return both
    values = (
        both.filter(pl.col("value") != pl.col("value_read")).select("value", "value_read").unique(maintain_order=True)
    )
    pairs = changed.select("suggestion", "typed").drop_nulls().unique(maintain_order=True)
    orders = spreadsheet.day_orders([*values.head(300).rows(), *pairs.head(300).rows()])
    resaved = {pair for pair in pairs.iter_rows() if spreadsheet.is_resaved(pair[0], pair[1], orders)}
    # pandas saves every marker for a missing value as an empty cell.
    markers = changed["suggestion"].filter(folded(changed["suggestion"]).is_in(PLAIN_MARKERS))
    resaved |= {(marker, None) for marker in markers.unique()}
    edited, typed = [], []
    for suggestion, read, value, place in changed.select("suggestion", "typed", "value", "place").iter_rows():
        literal = None if (suggestion, read) in resaved else _IN_QUOTES.fullmatch((read or "").strip())
        edited.append((suggestion, read) not in resaved and bool((suggestion or "").strip() or (read or "").strip()))
        typed.append((literal[1] if literal else (read or "").strip()) or None)
        like = suggestion or value
        if edited[-1] and not literal and like and read and spreadsheet.lost_form(like, read):
            raise UnsmudgeError(
                f"{place}: the suggestion {read!r} is written unlike {like!r}, as if a spreadsheet had reformatted it. "
                f'Type it in double quotes, as in "{like}", and it is taken to the letter.'
            )
    if len(kept := changed.filter(~pl.Series(edited))):
        notes.append(
            f"Suggestions that a spreadsheet only reformatted keep their first form: {len(kept):,}, such as "
            f"{kept['suggestion'][0]!r}, saved as {kept['typed'][0]!r}. To insist on a text, put it in double quotes."
        )
    return both.with_columns(
        both["edited"].scatter(changed["index"], edited),
        both["typed"].scatter(changed["index"], pl.Series(typed, dtype=pl.String)),
    )


def _note(notes: list[str], findings: pl.DataFrame, what: str) -> None:
    if len(findings):
        notes.append(f"{what}: {len(findings):,}, such as the one in row {findings['row'][0]}.")
