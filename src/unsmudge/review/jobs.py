"""Work that takes longer than a page should wait. It runs in a thread, and pages show how far it is."""

import threading
from collections.abc import Callable

from unsmudge import progress
from unsmudge.errors import UnsmudgeError


class Job:
    def __init__(self, title: str, work: Callable[[], str]) -> None:
        self.title = title
        self.progress: tuple[str, int, int | None] = "Starting", 0, None
        self.outcome: tuple[str, bool] | None = None
        """Once it has ended: what to say, and whether it failed."""
        threading.Thread(target=self._run, args=[work], daemon=True).start()

    def _run(self, work: Callable[[], str]) -> None:
        outcome = "That failed; the terminal says why. Your decisions are saved.", True
        try:
            with progress.watching(self._note):
                outcome = work(), False
        except UnsmudgeError as error:
            outcome = str(error), True
        finally:
            self.outcome = outcome

    def _note(self, task: str, done: int, total: int | None) -> None:
        self.progress = task, done, total
