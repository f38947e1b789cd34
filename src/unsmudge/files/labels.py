"""Trusted labels: the few rows or images that a person has called clean or dirty."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.opening import open_table

Trusted = Mapping[Any, Any] | str | PathLike[str]
"""A CSV file with the columns `row` (or `file`) and `label`, or a mapping from row or file to label.

In a table, a row's label may instead be its corrections: the columns `column` and `value`, or a mapping between them.
"""

Labels = dict[int, bool]
"""For each labelled row, whether it is dirty."""

Corrections = dict[int, dict[Any, str | None]]
"""For rows that are wrong in just these cells, what each should hold."""

DIRTY_ALONE = "Dirty rows teach something only beside clean ones. Label a few rows clean, or correct the dirty ones."

_IS_DIRTY = {"clean": False, "dirty": True}


def read_labels(trusted: Trusted | None, rows: int, names: Sequence[str] | None = None) -> Labels:
    """Check `trusted` against data of `rows` rows. `names` are the rows' relative paths, where they are files."""
    labels, corrections = _read(trusted, rows, names)
    if corrections:
        raise UnsmudgeError("Only the rows of a table can be corrected. Label each example clean or dirty.")
    return labels


def read_trusted(trusted: Trusted | None, rows: int) -> tuple[Labels, Corrections]:
    """The labels and the corrections for a table."""
    labels, corrections = _read(trusted, rows, None)
    if labels and all(labels.values()) and not corrections:
        raise UnsmudgeError(f"{_named(trusted)} has only dirty labels. {DIRTY_ALONE}")
    return labels, corrections


def _read(trusted: Trusted | None, rows: int, names: Sequence[str] | None) -> tuple[Labels, Corrections]:
    if trusted is None:
        return {}, {}
    if isinstance(trusted, str | PathLike):
        entries = _file_entries(Path(trusted))
    elif hasattr(trusted, "items"):
        entries = (("trusted", key, label) for key, label in trusted.items())
    else:
        raise UnsmudgeError(
            f'trusted is a {type(trusted).__name__}. Give a CSV file or a dict like {{3: "dirty", 8: "clean"}}.'
        )
    row_named = _name_lookup(names)
    labels: Labels = {}
    corrections: Corrections = {}
    for place, key, label in entries:
        dirty = bool(label) if isinstance(label, Mapping) else _IS_DIRTY.get(str(label).strip().lower())
        if dirty is None:
            raise UnsmudgeError(f"{place}: the label of {key} is {label!r}. Write clean or dirty.")
        is_name = isinstance(key, PathLike) or (names is not None and any(map(str.isalpha, str(key))))
        row = row_named(place, key) if is_name else _row_numbered(place, key, rows)
        if labels.setdefault(row, dirty) != dirty:
            raise UnsmudgeError(f"{place}: {key} is labelled both clean and dirty. Keep one of the two.")
        for column, value in label.items() if isinstance(label, Mapping) else ():
            corrections.setdefault(row, {})[column] = None if value is None or value != value else str(value) or None
    if not labels:
        raise UnsmudgeError(f"{_named(trusted)} has no labels. Label a few examples clean or dirty.")
    return {row: dirty for row, dirty in sorted(labels.items()) if row not in corrections}, corrections


def _named(trusted: Trusted | None) -> str:
    return str(trusted) if isinstance(trusted, str | PathLike) else "trusted"


def _file_entries(path: Path) -> Iterator[tuple[str, Any, Any]]:
    """The place, the row or file, and the label of each line that has a label."""
    if not path.is_file():
        raise UnsmudgeError(f"Cannot read the labels in {path}: no such file.")
    table = open_table(path)
    header = [str(name).strip().lower() for name in table.names]
    if not ("label" in header or {"column", "value"} <= {*header}) or not {"row", "file"} & set(header):
        raise UnsmudgeError(f"{path} needs the columns row (or file) and label, but has {', '.join(header)[:60]!r}.")
    for chunk in table.placed_chunks():
        for at, fields in enumerate(chunk.text.iter_rows()):
            line = dict(zip(header, ((field or "").strip() for field in fields), strict=True))
            # A blank label is a line that nobody has got to yet, as in a list of proposals filled in halfway.
            if label := {line["column"]: line.get("value")} if line.get("column") else line.get("label"):
                place = f"row {chunk.start + at}" if chunk.lines is None else f"line {chunk.lines[at]}"
                yield f"{path}, {place}", Path(line["file"]) if line.get("file") else line.get("row", ""), label


def _row_numbered(place: str, key: Any, rows: int) -> int:
    try:
        number = float(key)  # Spreadsheets and pandas write 3 as 3.0.
    except (TypeError, ValueError):
        raise UnsmudgeError(f"{place}: {key!r} is not a row number. Rows count from 0.") from None
    if not (number.is_integer() and 0 <= number < rows):
        raise UnsmudgeError(f"{place}: there is no row {key}. Rows count from 0 to {rows - 1}.")
    return int(number)


def _name_lookup(names: Sequence[str] | None) -> Callable[[str, Any], int]:
    """Finds a file by its relative path, by a longer path that ends in it, or by its bare name if that is unique."""
    by_path = {_parts(name): row for row, name in enumerate(names or ())}
    by_name: dict[str, list[int]] = {}
    for parts, row in by_path.items():
        by_name.setdefault(parts[-1], []).append(row)

    def row_named(place: str, key: Any) -> int:
        if names is None:
            raise UnsmudgeError(f"{place}: {key} names a file, but this data has rows. Use a column called row.")
        parts = _parts(key)
        for start in range(len(parts)):
            if parts[start:] in by_path:
                return by_path[parts[start:]]
        matches = by_name.get(parts[0], []) if len(parts) == 1 else []
        if len(matches) > 1:
            raise UnsmudgeError(f"{place}: {key} may be {names[matches[0]]} or {names[matches[1]]}. Add its folder.")
        if not matches:
            raise UnsmudgeError(f"{place}: there is no image {key}. Names look like {names[0]}.")
        return matches[0]

    return row_named


def _parts(name: Any) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", str(name)).replace("\\", "/")).parts
