"""The `unsmudge` command. Each subcommand imports what it needs when it runs, which keeps `--help` quick."""

import os
import sys
import traceback

import typer

from unsmudge.cli import apply, clean, corrupt, demo, evaluate, outliers, review
from unsmudge.errors import UnsmudgeError

app = typer.Typer(
    help="Find and repair the wrong cells, rows and pixels in dirty data.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command("clean")(clean.command)
app.command("review")(review.command)
app.command("apply")(apply.command)
app.command("demo")(demo.command)
app.command("outliers")(outliers.command)
app.command("corrupt")(corrupt.command)
app.command("evaluate")(evaluate.command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"unsmudge {version('unsmudge')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_show_version, is_eager=True, help="Show the version."),
) -> None:
    pass


def main() -> None:
    # JAX would otherwise take three quarters of a GPU's memory at its start.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="unsmudge")
    except UnsmudgeError as error:
        print("unsmudge:", " ".join(str(error).splitlines()), file=sys.stderr)
        sys.exit(2)
    except Exception:
        # Python's own status for this is 1, which here means that the data failed its gate.
        traceback.print_exc()
        print("unsmudge: failed unexpectedly, which is a fault of its own. The input is unchanged.", file=sys.stderr)
        sys.exit(3)
