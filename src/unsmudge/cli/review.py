"""`unsmudge review`"""

import gc
import threading
from contextlib import suppress
from typing import Annotated

from typer import Option

from unsmudge.cli.apply import MovedInput, RunFolder


def command(
    folder: RunFolder,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    data: MovedInput = None,
) -> None:
    """Look through the data in the browser: decide on findings, edit any cell, label and refit."""
    import webbrowser

    from unsmudge.cli.terminal import progress_bar, say
    from unsmudge.review.server import Server, listen
    from unsmudge.review.session import Session
    from unsmudge.runs.folder import holding

    with holding(folder), listen(port) as listener:
        with progress_bar():
            session = Session(folder, data)
        server = Server(session, listener)
        say(f"Reviewing {folder} at {server.url}")
        print("Every decision is saved as you make it. Press Ctrl+C to stop.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        gc.freeze()  # or a collection walks all that was imported, in the middle of a step
        with suppress(KeyboardInterrupt):
            server.run()
    if session.unwritten:
        say(f"The output lacks your latest decisions. To write it: unsmudge apply {folder}")
