"""Reads decisions out of findings that someone has edited: `findings.csv`, or a frame."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from unsmudge.columns.missing import PLAIN_MARKERS, folded
from unsmudge.decisions import CELLS, OUTCOMES, Decision, as_one_step
from unsmudge.errors import UnsmudgeError
from unsmudge.files.safe_csv import unguarded
from unsmudge.files.tables.opening import open_table
from unsmudge.files.tables.source import Source
from unsmudge.findings import KEY, Findings
from unsmudge.runs import spreadsheet
from unsmudge.runs.added_lines import cells_named
from unsmudge.runs.revisions import LINE, OVERRULING, Revisions

_ANSWERS = (
    spreadsheet.TRUTHS
    | dict.fromkeys(("yes", "y", "t", "x", "1", "1.0", "accept"), True)
    | dict.fromkeys(("no", "n", "f", "", "0", "0.0", "reject"), False)
)
_IN_QUOTES = re.compile(r'["“„«](.*)["”“»]', re.S)
_READ = ("row", "line", "column", "value", "suggestion", "applied", "revision", "reason")


class Edits(NamedTuple):
    decisions: Sequence[Decision] = ()
    notes: Sequence[str] = ()
    taken: tuple[int, pl.DataFrame] | None = None
    """The revision that was edited, and its lines that now read otherwise."""


def read_edits(
    findings: Any,
    now: Findings,
    fingerprint: str,
    table: Source | None,
    written: tuple[Revisions, Findings] | None = None,
) -> Edits:
    """What a person has changed in `findings`, a path or a frame.

    They were copied from how things stand `now`, or from one of the revisions of what was `written`. The cells of
    added lines are looked up in `table`.
    """
    source, is_table = open_table(findings), now.own_summary["data"] == "table"
    from_file, notes = isinstance(findings, str | Path), list[str]()
    lines, ledger = _lines(source, is_table, from_file), now.ledger.collect()
    revision, base = written[0].source_of(lines, written[1].ledger) if written else (0, ledger.select(LINE.names()))
    lines, added = _matched(lines, base, now, table)
    changed = _changed(pl.concat([base, added]), lines, from_file, notes)
    since = ledger.select(*KEY, "own_text", "locked", "text", "applied", "decision", "held_back")
    changed = changed.join(since, KEY, "left", nulls_equal=True, maintain_order="left", suffix="_now")
    own = pl.col("text").eq_missing(pl.col("own_text")) & pl.col("locked").is_not_null()
    action = (
        pl.when(~pl.col("wanted")).then(pl.lit("reject")).when(own).then(pl.lit("accept")).otherwise(pl.lit("edit"))
    )
    changed, removed = changed.with_columns(action=action), pl.col("place").is_null()
    taken = changed.with_columns(
        suggestion=pl.when("edited").then("text").otherwise("suggestion"),
        applied=pl.when(~removed).then("wanted"),
        decision=pl.col("action").replace(OUTCOMES),
    )
    is_done = pl.col("text").eq_missing(pl.col("text_now")) & pl.col("wanted").eq_missing(pl.col("applied_now"))
    changed = changed.filter(~is_done | pl.col("decision_now").is_null())
    _refuse_conflicts(changed, source.label)

    _note(notes, changed.filter(removed), "Findings that were deleted from the list count as rejected")
    _note(notes, changed.filter("edited", ~pl.col("wanted")), "New suggestions left unapplied, as applied is false")
    if len(locked := changed.filter("wanted", "locked")):
        why = locked["held_back"][0] or "the cell is protected"
        raise UnsmudgeError(f"{locked['place'][0]}: this cannot be applied, since {why}. Set applied to false.")
    changed = changed.with_columns(text=pl.when(pl.col("wanted") | ~own).then("text"))
    parts = {action: changed.filter(action=action).select(CELLS.names()) for action in OUTCOMES}
    made = [Decision(action, fingerprint, cells) for action, cells in parts.items() if len(cells)]  # type: ignore[arg-type]
    return Edits(as_one_step(made), notes, (revision, taken.select(LINE.names())))


def _changed(base: pl.DataFrame, lines: pl.DataFrame, from_file: bool, notes: list[str]) -> pl.DataFrame:
    """The lines of `base` that were changed or deleted: whether each is `wanted`, whether `edited`, and its `text`."""
    both = base.join(lines, KEY, "left", nulls_equal=True, maintain_order="left", suffix="_read")
    differs = pl.col("place").is_not_null() & pl.col("suggestion_read").ne_missing(
        pl.col("suggestion").replace("", None)
    )
    both = both.with_columns(wanted=pl.col("applied_read").fill_null(False), edited=differs, typed="suggestion_read")
    if from_file:
        both = _without_spreadsheet_changes(both, notes)
    both = both.with_columns(base_text="text", text=pl.when("edited").then("typed").otherwise("text"))
    return both.filter(pl.col("edited") | (pl.col("wanted") != pl.col("applied")))


def _refuse_conflicts(changed: pl.DataFrame, label: str) -> None:
    """A line may not overrule a decision that whoever edited it has not seen."""
    unseen = pl.col("decision_now").ne_missing(pl.col("decision")) | pl.col("text_now").ne_missing(pl.col("base_text"))
    clashes = changed.filter(pl.col("decision_now").is_not_null(), unseen, pl.col("revision").ne_missing(OVERRULING))
    if len(clashes):
        first = clashes.sort(KEY).row(0, named=True)
        outcome = (
            f"edited to {first['text_now'] or ''!r}" if first["decision_now"] == "edited" else first["decision_now"]
        )
        raise UnsmudgeError(
            f"{first['place'] or f'{label}, a deleted line'}: {_finding(first['row'], first['column'])} has been "
            f"{outcome} since this list was written, and the list says otherwise"
            + f", as in {len(clashes) - 1:,} more" * (len(clashes) > 1)
            + f". Take your change back, or write {OVERRULING} in the line's column revision to overrule that."
        )


def _lines(source: Source, is_table: bool, from_file: bool) -> pl.DataFrame:
    """The fields that are read, and the `place` to name in a message."""
    names = [re.sub(r"\W", "", str(name)).lower() for name in source.names]
    for name in ("row", "applied", *("column", "suggestion") * is_table):
        if names.count(name) != 1:
            problem = "has more than one" if name in names else "lacks the"
            raise UnsmudgeError(f"{source.label} {problem} column {name!r}. Keep the header as unsmudge wrote it.")
    wanted = [
        name for name in _READ if name in names and (is_table or name in ("row", "applied", "revision", "reason"))
    ]
    parts = [pl.DataFrame(schema=dict.fromkeys((*_READ, "place"), pl.String))]
    for chunk in source.placed_chunks():
        numbers = pl.int_range(pl.len()) + chunk.start if chunk.lines is None else pl.lit(pl.Series(chunk.lines))
        place = pl.lit("The findings, item " if chunk.lines is None else f"{source.label}, line ")
        texts = {name: pl.col(str(names.index(name))) for name in wanted}
        texts = {name: unguarded(text) if from_file else text for name, text in texts.items()}
        parts.append(chunk.text.select(**texts, place=place + numbers.cast(pl.String)))
    text = pl.concat(parts, how="diagonal").filter(pl.any_horizontal(pl.col(wanted).is_not_null()))
    digits = pl.col("row", "line").str.strip_chars().str.replace(r"[.,]0{1,2}$", "")
    answer = pl.col("applied").fill_null("").str.strip_chars().str.to_lowercase()
    lines = text.with_columns(
        digits.str.replace_all(r"[\s.,'’](\d{3})", "$1").cast(pl.Int64, strict=False),
        revision=pl.col("revision").str.strip_chars().str.to_lowercase(),
        applied=answer.replace_strict(_ANSWERS, default=None, return_dtype=pl.Boolean),
    )
    by_line = text["row"].is_null() & lines["line"].is_not_null()
    for name, advice in (("row", "Keep the row numbers as they were"), ("applied", "Write true or false")):
        if len(bad := text.filter(lines[name].is_null() & ~(by_line & (name == "row")))):
            raise UnsmudgeError(f"{bad['place'][0]}: {name} is {bad[name][0] or ''!r}. {advice}.")
    return lines.with_columns(pl.col("column").fill_null("")) if is_table else lines


def _matched(
    lines: pl.DataFrame, base: pl.DataFrame, now: Findings, table: Source | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The lines, one a cell and named as the ledger names them; and the cells among them that `base` lacks."""
    lines = lines.with_row_index()
    strays = lines.join(base, KEY, "anti", nulls_equal=True, maintain_order="left")
    columns_of = defaultdict(list)
    for row, column in base.join(strays, "row", "semi").select(KEY).iter_rows():
        columns_of[row].append(column)
    alike = [
        [name for name in columns_of[row] if spreadsheet.is_resaved(name, column)] for row, column in strays[KEY].rows()
    ]
    renamed = pl.Series([names[0] if len(names) == 1 else None for names in alike], dtype=pl.String)
    new, named = strays.filter(renamed.is_null()), strays.with_columns(column=renamed).drop_nulls("column")
    if len(new) and now.own_summary["data"] != "table":
        raise UnsmudgeError(f"{new['place'][0]}: this run has no finding in row {new['row'][0]}. Change only applied.")
    cells = cells_named(new, table, now.protected)
    lines = lines.update(pl.concat([named.select("index", *KEY), cells.select("index", *KEY)]), on="index").drop(
        "index"
    )
    added = cells.unique(KEY, maintain_order=True).join(base, KEY, "anti", maintain_order="left")
    added = added.with_columns(suggestion=None, text="value", applied=False, decision=None).select(LINE.names())
    lines = lines.unique([*KEY, "suggestion", "applied"], keep="first", maintain_order=True)
    if len(twice := lines.filter(~pl.struct(KEY).is_first_distinct())):
        raise UnsmudgeError(f"{twice['place'][0]}: an earlier line says otherwise about this finding. Keep one.")
    return lines, added.cast(LINE)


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


def _finding(row: int, column: str | None) -> str:
    return f"row {row}" + f", column {column!r}" * (column is not None)


def _note(notes: list[str], findings: pl.DataFrame, what: str) -> None:
    if len(findings):
        notes.append(f"{what}: {len(findings):,}, such as the one in row {findings['row'][0]}.")
