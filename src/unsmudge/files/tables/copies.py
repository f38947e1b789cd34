"""Private copies of tables that can be read only once, or never twice the same."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from unsmudge.errors import UnsmudgeError
from unsmudge.files.tables.source import Source


def from_copy(save_and_open: Callable[[Path], Source]) -> Source:
    """Gives the function a temporary folder, which lasts as long as the table that it returns."""
    with ExitStack() as unless_opened:
        try:
            folder = Path(tempfile.mkdtemp(prefix="unsmudge-"))
            unless_opened.callback(shutil.rmtree, folder, ignore_errors=True)
            source = save_and_open(folder)
        except OSError as error:
            raise UnsmudgeError(
                f"Cannot keep a copy of the input in {tempfile.gettempdir()}: {error.strerror or error}. "
                "Set TMPDIR to another folder."
            ) from None
        weakref.finalize(source, unless_opened.pop_all().close)
    return source
