"""The progress bar and the closing summary."""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from unsmudge import progress
from unsmudge.findings import IS_OPEN, STATE, counted, totals
from unsmudge.recipe import RECIPE_FILE
from unsmudge.report.markup import clip, clip_path
from unsmudge.runs.folder import REPORT_FILE

if TYPE_CHECKING:
    from unsmudge.api.cleaning import Result

EXAMPLES = 4
WIDTH = 170


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show the progress of the block on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=6) as bar:
        shown = bar.add_task("Starting", total=None)

        def update(task: str, done: int, total: int | None) -> None:
            nonlocal shown
            if task != bar.tasks[0].description:
                bar.remove_task(shown)
                shown = bar.add_task(task, total=total)
            bar.update(shown, completed=done)

        with progress.watching(update):
            yield


def say(text: str = "") -> None:
    """Print a line that may hold the user's text, which must not be able to steer the terminal."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))


def print_summary(result: "Result", data: str | Path, folder: Path) -> None:
    summary, findings = result.summary, result.run.standing.ledger
    for line in _what_was_read(summary, data):
        say(line)
    say()
    unit = "images" if summary["data"] == "images" else "rows"
    applied, left = summary["applied"], totals(findings.filter(IS_OPEN))["findings"]
    fixed = totals(findings.filter(STATE == "locked"))["findings"]
    if not summary["findings"]:
        say("Nothing looks wrong.")
    else:
        share = "under 0.1%" if 0 < summary["share_of_rows"] < 0.001 else f"{summary['share_of_rows']:.1%}"
        say(f"{_count(summary['findings'], 'finding')} in {share} of {unit}.")
    done = "made missing" if summary.get("repair") == "blank" else "repaired"
    if applied:
        _print_examples(f"{applied:,} {done}", findings.filter("applied"))
    if left:
        _print_examples(f"{left:,} left as found, for you to judge", findings.filter(IS_OPEN))
    if fixed:
        _print_examples(f"{fixed:,} that unsmudge cannot change", findings.filter(STATE == "locked"))
    _print_offers(summary.get("offered_rules", ()))
    _print_maps(summary.get("offered_maps", ()), folder)
    if summary["notes"]:
        say()
    for note in summary["notes"]:
        say(f"Note: {note}")

    say()
    say(
        f"Wrote {folder}/: {', '.join(sorted(path.name for path in folder.iterdir() if not path.name.startswith('.')))}"
    )
    say(f"Next: open {folder / REPORT_FILE}")
    purpose = "To decide on what is left" if left else "To look through the data and change anything"
    say(f"{purpose}: unsmudge review {shlex.quote(str(folder))}")
    say(f"To check new data: unsmudge clean NEW --using {shlex.quote(str(folder))}")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _what_was_read(summary: dict[str, Any], data: str | Path) -> Iterator[str]:
    if summary["data"] == "images":
        yield f"{data}: {_count(summary['rows'], 'image')}, {summary['layout']}"
        return
    columns = summary["columns"]
    read_as = ", ".join(
        f"{key.replace('_', ' ')} {value!r}" for key, value in summary["file"].items() if key != "format"
    )
    yield f"{data}: {_count(summary['rows'], 'row')}, {_count(len(columns), 'column')}" + f" ({read_as})" * bool(
        read_as
    )
    kinds = Counter(column["kind"] for column in columns)
    yield "Columns: " + ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    if found := summary["dependencies"]:
        yield "Dependencies: " + "; ".join(found[:4]) + f"; and {len(found) - 4} more" * (len(found) > 4)


def _print_offers(offers: Sequence[dict[str, Any]]) -> None:
    if useful := [offer for offer in offers if offer["repairs"]]:
        say()
        say("These hold in nearly every row. If one must always hold, state it, and its exceptions are repaired:")
    for offer in useful[:EXAMPLES]:
        say(f"  --rule {shlex.quote(offer['rule'])}  ({_count(offer['repairs'], 'repair')})")
    if len(useful) > EXAMPLES:
        say(f"  and {len(useful) - EXAMPLES} more in the report")
    if broken := [offer for offer in offers if offer.get("exceptions")]:
        say()
        say(f"These hold in nearly every row{' too' * bool(useful)}. State one, and its exceptions are reported:")
    for offer in broken[:EXAMPLES]:
        say(f"  --rule {shlex.quote(offer['rule'])}  ({_count(offer['exceptions'], 'exception')})")
    if len(broken) > EXAMPLES:
        say(f"  and {len(broken) - EXAMPLES} more in {RECIPE_FILE}")


def _print_maps(offers: Sequence[dict[str, Any]], folder: Path) -> None:
    if offers:
        say()
        say(f"These may be variants of one name. To write them alike, confirm them in {folder / RECIPE_FILE}:")
    for offer in offers[:EXAMPLES]:
        variants = ", ".join(f'"{text}" ({count:,})' for text, count in [*offer["variants"].items()][:3])
        say(f'  {offer["column"]}: {variants}{" …" * (len(offer["variants"]) > 3)} → "{offer["to"]}"'[:WIDTH])
    if len(offers) > EXAMPLES:
        say(f"  and {len(offers) - EXAMPLES} more")


def _print_examples(title: str, findings: pl.LazyFrame) -> None:
    causes = ", ".join(f"{each['cause']}: {each['findings']:,}" for each in counted(findings, "cause")[:6])
    say()
    say(f"{title} ({causes}):")
    # The most suspect of each cause first, then of each column, so that the examples differ.
    findings, index = findings.with_row_index(), pl.col("index")
    keys = [key for key in ("cause", "column") if key in findings.collect_schema()]
    firsts = pl.concat([findings.group_by(key).agg(index.min()).select(index.sort()) for key in keys])
    chosen = firsts.collect().unique(maintain_order=True).head(EXAMPLES)
    examples = findings.filter(index.is_in(chosen["index"].implode())).collect()
    for finding in chosen.join(examples, "index", maintain_order="left").iter_rows(named=True):
        place = f"line {finding['line']}" if finding.get("line") else finding.get("file", f"row {finding['row']}")
        say(clip(f"  {clip_path(place)}: {finding['reason']}", WIDTH))
