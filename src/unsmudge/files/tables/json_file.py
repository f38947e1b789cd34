"""JSON objects, one a line or in one array. A cleaned file differs only inside the repaired values."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import LONGEST_CELL, MOST_COLUMNS, Chunk, Source, by_row, text_frame
from unsmudge.files.tables.text_file import BYTE_ORDER_MARK, TextFile

LONGEST_ITEM = 1 << 26
"""In characters. Without a limit, one mistake would have the rest of an array read into memory."""


class _Literal(str):
    """A number, kept as it was spelled."""


class _Piece(NamedTuple):
    """A stretch of the file. All of them together are its whole text."""

    text: str
    line: int = 0
    """0 for what stands between the rows."""
    record: dict[str, Any] | None = None
    """None for a row that is no object."""


_DECODER = json.JSONDecoder(parse_int=_Literal, parse_float=_Literal, parse_constant=_Literal, strict=False)
_PUNCTUATION = re.compile(r"[\s\ufeff]*[{,:]\s*")
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_UNQUOTED = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|true|false")
_NO_OBJECT = "the row is not a JSON object"


class JsonFile(Source):
    def __init__(self, file: TextFile) -> None:
        self.file, self.is_array = file, file.start.startswith("[")
        types: dict[str, Counter[type]] = {}
        rows, misfits, first_misfit = 0, 0, 0
        for _, line, record in self._rows():
            rows += 1
            if record is None:
                misfits, first_misfit = misfits + 1, first_misfit or line
            for key, value in (record or {}).items():
                if key not in types:
                    types[key] = Counter()
                types[key][type(value)] += 1
            if len(types) > MOST_COLUMNS:
                break
        if 2 * misfits >= rows > 0:
            raise UnsmudgeError(
                f"{file.label}, line {first_misfit}: not a JSON object. Write one on each line, or one array of them."
            )
        self.unquoted = [seen[_Literal] + seen[bool] > seen[str] for seen in types.values()]
        storage: list[Any] = ["opaque" if seen[list] or seen[dict] else "text" for seen in types.values()]
        details = {"format": "JSON" if self.is_array else "JSON Lines", **file.details}
        super().__init__(file.label, list(types), storage, details, [file.path], file.extension, rows)

    def chunks(self) -> Iterator[Chunk]:
        start = 0
        for block in self._blocks():
            records = [row.record or {} for row in block]
            columns = [[_text(record.get(name)) for record in records] for name in self.names]
            odd = ((at, row.text) for at, row in enumerate(block) if row.record is None)
            misfits = {at: (text.strip()[:LONGEST_CELL], _NO_OBJECT) for at, text in odd}
            yield Chunk(start, text_frame(columns), np.array([row.line for row in block]), misfits=misfits)
            start += len(block)

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        self.confirm()
        self.file.write(path, self._patched_text(changes))

    def _shown(self) -> Iterator[pl.DataFrame]:
        """A nested value stands as the JSON that the file has for it."""
        nested = {str(at): self.names[at] for at, storage in enumerate(self.storage) if storage == "opaque"}
        blocks = self._blocks()
        for text in super()._shown():
            if nested:
                rows = [_nested_texts(row) for row in next(blocks)]
                given = {at: pl.Series([row.get(name) for row in rows], dtype=pl.String) for at, name in nested.items()}
                text = text.with_columns(pl.col(at).fill_null(values) for at, values in given.items())
            yield text

    def _patched_text(self, changes: pl.DataFrame) -> Iterator[str]:
        pending = by_row(changes)
        row, (wanted, texts) = 0, next(pending, (-1, {}))
        for text, line, record in self._pieces():
            if line and row == wanted:
                for position, new in texts.items() if record is not None else ():
                    text = _with_value(text, self.names[position], self._json(position, new, text.isascii()))
                wanted, texts = next(pending, (-1, {}))
            row += bool(line)
            yield text

    def _json(self, position: int, text: str | None, only_ascii: bool) -> str:
        if text and self.unquoted[position] and _UNQUOTED.fullmatch(text):
            return text
        return json.dumps(text, ensure_ascii=only_ascii)

    def _blocks(self) -> Iterator[list[_Piece]]:
        self.confirm()
        rows = self._rows()
        while block := list(islice(rows, self.rows_a_chunk // 4)):
            yield block

    def _rows(self) -> Iterator[_Piece]:
        return (piece for piece in self._pieces() if piece.line)

    def _pieces(self) -> Iterator[_Piece]:
        with self.file.lines() as text:
            yield from _array_pieces(self.file.label, text) if self.is_array else _line_pieces(text)


def _line_pieces(lines: IO[str]) -> Iterator[_Piece]:
    for number, line in enumerate(lines, start=1):
        content = line.removeprefix(BYTE_ORDER_MARK)
        try:
            record = _DECODER.decode(content)
        except (json.JSONDecodeError, RecursionError):
            record = None
        yield _Piece(line, number * bool(content.strip()), record if isinstance(record, dict) else None)


def _array_pieces(label: str, file: IO[str]) -> Iterator[_Piece]:
    """The array is read a stretch at a time, and more of it whenever an item runs on beyond that."""
    text = file.read(1 << 20)
    kept, line, at = 0, 1, text.index("[") + 1
    while True:
        start = _BETWEEN_ITEMS.match(text, at).end()  # type: ignore[union-attr]
        if text.startswith("]", start):
            break
        try:
            item, end = _DECODER.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError):
            end = len(text)
        if end == len(text):
            if len(text) - at > LONGEST_ITEM or not (more := file.read(max(len(text) - at, 1 << 20))):
                line += text.count("\n", kept, start)
                raise UnsmudgeError(f"{label}, line {line}: the JSON is cut short or malformed. Mend it there.")
            text, kept, at = text[kept:] + more, 0, at - kept
            continue
        line += text.count("\n", kept, start)
        yield _Piece(text[kept:start])
        yield _Piece(text[start:end], line, item if isinstance(item, dict) else None)
        kept, at, line = end, end, line + text.count("\n", start, end)
    rest = text[start + 1 :] + file.read(1 << 20)
    if rest.strip():
        raise UnsmudgeError(f"{label} has more after its first array. Write one array of objects, or one on each line.")
    yield _Piece(text[kept : start + 1] + rest + file.read())


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return json.dumps(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else None


def _spans(text: str) -> dict[str, slice]:
    """Where the value of each key stands in the `text` of an object."""
    at, spans = 0, {}
    while (before_key := _PUNCTUATION.match(text, at)) and text[before_key.end()] == '"':
        key, at = _DECODER.raw_decode(text, before_key.end())
        colon = _PUNCTUATION.match(text, at)
        assert colon, "the text has been read as JSON"
        _, at = _DECODER.raw_decode(text, colon.end())
        spans[key] = slice(colon.end(), at)
    return spans


def _nested_texts(row: _Piece) -> dict[str, str]:
    spans = _spans(row.text) if row.record else {}
    return {key: row.text[span] for key, span in spans.items() if row.text[span.start] in "[{"}


def _with_value(text: str, key: str, value: str) -> str:
    """The object in `text` with `value`, which is JSON, under `key`."""
    spans = _spans(text)
    if key in spans:
        return text[: spans[key].start] + value + text[spans[key].stop :]
    end = len(text[: text.rindex("}")].rstrip())
    return f"{text[:end]}{', ' * bool(spans)}{json.dumps(key)}: {value}{text[end:]}"
