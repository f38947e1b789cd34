"""`unsmudge apply`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RunFolder = Annotated[Path, Argument(metavar="DIR", help="The output folder of `unsmudge clean`.")]
MovedInput = Annotated[str | None, Option("--input", metavar="PATH", help="The run's input, if it has moved.")]


def command(folder: RunFolder, data: MovedInput = None) -> None:
    """Apply an edited findings.csv: set `applied` to true or false, and change `suggestion`."""
    from unsmudge.api.applying import apply
    from unsmudge.cli.terminal import progress_bar, say

    with progress_bar():
        run = apply(folder, data)
    for note in run.notes or ["There are no decisions yet: findings.csv is as it was written."]:
        say(note)
    say(f"Wrote {folder}/ with {run.summary['applied']:,} of {run.summary['findings']:,} findings applied.")
