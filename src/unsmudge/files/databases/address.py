"""A server's address, and the password in it, which must reach the server and nothing else."""

import re
from urllib.parse import quote, unquote

_ADDRESS = re.compile(r"[A-Za-z][\w+]+:(//|/[^/]*@)|postgres[\w+]*:/")
"""With one slash, it has been through a `Path`."""
_AS_PARAMETER = re.compile(r"(?<=[?&])(?:ssl)?password=([^&]*)&?|\s*\bpassword\s*=\s*('[^']*'|\S*)", re.I)
_AFTER_USER = re.compile(r"^([\w+]+:/+[^:/]*):(?!\d+/[^@]*\?)(.*)@", re.S)
"""Up to the last @, because people paste passwords with @ or / in them as they are."""


def is_address(name: str) -> bool:
    return bool(_ADDRESS.match(name))


def without_password(name: str) -> str:
    """Fit for a file or a message. A path stays as it is."""
    if not is_address(name) and not re.search(r"\b(host|dbname)\s*=", name):
        return name
    return _AFTER_USER.sub(r"\1@", _AS_PARAMETER.sub("", name)).rstrip("?&")


def for_the_driver(address: str) -> str:
    """With the password escaped, so that no part of it can be taken for a host and named in an error."""

    def escaped(password: str) -> str:
        return quote(unquote(password, errors="surrogateescape"), safe="", errors="surrogateescape")

    address = _AS_PARAMETER.sub(
        lambda found: found[0].replace(f"={found[1]}", f"={escaped(found[1] or '')}", 1), address
    )
    address = _AFTER_USER.sub(lambda found: f"{found[1]}:{escaped(found[2])}@", address)
    return re.sub(r"^[\w+]+:/+?/?", "postgresql://", address, count=1)
