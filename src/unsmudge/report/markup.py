"""The template environment that the report and the review page share. It escapes all that it is given."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import jinja2
from rapidfuzz.distance import Postfix, Prefix

from unsmudge.cache import folder

LONGEST_SHOWN = 80
_UNSEEN = re.compile(r"^\s+|\s+$|\s{2,}|[^\S ]|[\x00-\x1f\x7f\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # a full or vanished cache must not cost a report
            super().dump_bytecode(bucket)


@cache
def environment(*packages: str) -> Any:
    """Finds templates in the report's folder, and in that of `packages`."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in ("unsmudge.report", *packages)])
    templates = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
    templates.bytecode_cache = _CompiledTemplates(str(place)) if (place := folder()) else None
    templates.filters |= {"shown": shown, "clip": clip, "clip_path": clip_path, "count": count, "percent": percent}
    templates.globals["split"] = split
    return templates


def clip(text: object, most: int = LONGEST_SHOWN) -> str:
    text = str(text)
    return text if len(text) <= most else text[: most - 1] + "…"


def clip_path(path: object, most: int = LONGEST_SHOWN) -> str:
    """Paths and file names tend to start alike, so most of what is kept is the end."""
    path = str(path)
    return path if len(path) <= most else path[: most // 4] + "…" + path[most // 4 + 1 - most :]


def shown(text: str, most: int = LONGEST_SHOWN) -> str:
    """With stray spaces and invisible characters made visible, since they are often the very error."""
    return _UNSEEN.sub(lambda run: "".join("␣" if char == " " else "⍽" for char in run[0]), clip(text, most))


def split(text: str, other: str | None, most: int) -> tuple[str, str, str]:
    """`text` as shown, cut round the part that differs from `other`. That part is empty if little is shared."""
    text, other = (shown(each, len(each)) for each in (text, other or ""))
    start = Prefix.similarity(text, other)
    end = len(text) - Postfix.similarity(text[start:], other[start:])
    if 2 * (start + len(text) - end) < max(len(text), len(other)):
        return clip(text, most), "", ""
    # A long text is shortened round the difference, so that the difference stays in view.
    head = "…" + text[start - most // 3 : start] if len(text) > most and start > most // 3 + 1 else text[:start]
    rest = clip(text[start:], most - len(head)) if len(text) > most else text[start:]
    return head, rest[: end - start], rest[end - start :]


def count(number: int, noun: str = "") -> str:
    return f"{number:,}" + f" {noun}{'s' * (number != 1)}" * bool(noun)


def percent(share: float, digits: int = 1) -> str:
    """Never rounds some to none, or most to all."""
    least = 10.0 ** (-2 - digits)
    if 0 < share < least:
        return f"<{least:.{digits}%}"
    return f">{1 - least:.{digits}%}" if 1 - least < share < 1 else f"{share:.{digits}%}".replace(".0%", "%")
