"""Names and values in SQL, written so that they stay text whatever they hold."""

import re
from typing import Any, Literal

Engine = Literal["SQLite", "DuckDB", "PostgreSQL"]

_CONTROL = r"[\x00-\x1f\x7f]"
"""Spelled out, since shells and editors rewrite line endings, and a NUL ends a script."""
_BYTES = {"SQLite": "X'{}'", "DuckDB": "from_hex('{}')", "PostgreSQL": "decode('{}', 'hex')"}


def name(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def literal(value: Any, engine: Engine) -> str:
    """Text is left without a type, so that the database reads it as one of its column's."""
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        return _BYTES[engine].format(value.hex())
    if not isinstance(value, str):
        return repr(value).replace("inf", "9e999")
    text = value.replace("'", "''")
    if engine == "PostgreSQL":
        # What a backslash means in a plain string depends on a setting of the server.
        coded = re.sub(rf"{_CONTROL}|\\", lambda found: f"\\x{ord(found[0]):02x}", text)
        return f"{'E' * (coded != text)}'{coded}'"
    function = "char" if engine == "SQLite" else "chr"
    coded = re.sub(_CONTROL, lambda found: f"' || {function}({ord(found[0])}) || '", text)
    return f"'{text}'" if coded == text else f"('{coded}')"
