"""JSON Lines: one object a line. A cleaned file differs from the original only inside the repaired values."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import MOST_COLUMNS, Chunk, ReadOptions, Source, by_row, text_frame
from unsmudge.files.tables.text_file import BYTE_ORDER_MARK, extension_of, find_encoding, text_lines


class _Literal(str):
    """A number, kept as it was spelled."""


_DECODER = json.JSONDecoder(parse_int=_Literal, parse_float=_Literal, parse_constant=_Literal)
_PUNCTUATION = re.compile(r"[\s\ufeff]*[{,:]\s*")
_UNQUOTED = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?|true|false")


class JsonLinesFile(Source):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.encoding = path, find_encoding(path, options.encoding or "utf-8")
        types: dict[str, Counter[type]] = {}
        for _, record in self._records():
            for key, value in record.items():
                if key not in types:
                    types[key] = Counter()
                types[key][type(value)] += 1
            if len(types) > MOST_COLUMNS:
                break
        self.unquoted = [seen[_Literal] + seen[bool] > seen[str] for seen in types.values()]
        storage: list[Any] = ["opaque" if seen[list] or seen[dict] else "text" for seen in types.values()]
        details = {"format": "JSON Lines", "encoding": self.encoding}
        super().__init__(str(path), list(types), storage, details, [path], extension_of(path))

    def chunks(self) -> Iterator[Chunk]:
        records, start = self._records(), 0
        while block := list(islice(records, self.rows_a_chunk // 4)):
            columns = [[_text(record.get(name)) for _, record in block] for name in self.names]
            yield Chunk(start, text_frame(columns), np.array([line for line, _ in block]))
            start += len(block)

    def write(self, path: Path, changes: pl.DataFrame) -> None:
        pending = by_row(changes)
        row, (wanted, texts) = 0, next(pending, (-1, {}))
        with text_lines(self.path, self.encoding) as lines, text_lines(path, self.encoding, "w") as output:
            for line in lines:
                if not _is_blank(line):
                    if row == wanted:
                        for position, text in texts.items():
                            line = _with_value(line, self.names[position], self._json(position, text, line.isascii()))
                        wanted, texts = next(pending, (-1, {}))
                    row += 1
                output.write(line)

    def _json(self, position: int, text: str | None, only_ascii: bool) -> str:
        if text and self.unquoted[position] and _UNQUOTED.fullmatch(text):
            return text
        return json.dumps(text, ensure_ascii=only_ascii)

    def _records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        with text_lines(self.path, self.encoding) as lines:
            for number, line in enumerate(lines, start=1):
                if _is_blank(line):
                    continue
                try:
                    record = _DECODER.decode(line.removeprefix(BYTE_ORDER_MARK))
                except (json.JSONDecodeError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise UnsmudgeError(
                        f"{self.path}, line {number}: not a JSON object. Write one object on each line."
                    )
                yield number, record


def _is_blank(line: str) -> bool:
    return not line.removeprefix(BYTE_ORDER_MARK).strip()


def _text(value: Any) -> str | None:
    if isinstance(value, bool):
        return json.dumps(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else None


def _with_value(line: str, key: str, value: str) -> str:
    """The object on `line` with `value`, which is JSON, under `key`."""
    at, span = 0, None
    while (before_key := _PUNCTUATION.match(line, at)) and line[before_key.end()] == '"':
        found, at = _DECODER.raw_decode(line, before_key.end())
        colon = _PUNCTUATION.match(line, at)
        assert colon, "the line has been read as JSON"
        _, at = _DECODER.raw_decode(line, colon.end())
        if found == key:
            span = colon.end(), at
    if span:
        return line[: span[0]] + value + line[span[1] :]
    end = line.rindex("}")
    return f"{line[:end]}{', ' if at else ''}{json.dumps(key)}: {value}{line[end:]}"
