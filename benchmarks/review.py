"""How quick the report and the review page are on a million rows, in Chromium. The data is generated."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import psutil
from common import Table, against
from playwright.sync_api import sync_playwright

import unsmudge
from unsmudge.lab.table_demo import dirty_orders
from unsmudge.report import pages
from unsmudge.report.table_exhibits import table_exhibits

ROWS = 1_000_000
SEARCHES = ("portland", "A1999", "a1543210", "e", "2025-03", "kettle", "$18.99", "nowhere at all", "1.2 kg", "7")
# From the event to the first frame that shows the server's reply.
TIMED = """([selector, value]) => new Promise((done, fail) => {
  const start = performance.now();
  new MutationObserver((_, watch) => {
    if (waiting) return;
    watch.disconnect();
    if (state.failed) fail(state.message);
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  }).observe(document.getElementById("view"), { attributeFilter: ["aria-busy"] });
  const target = document.querySelector(selector);
  if (selector === "body") {
    target.dispatchEvent(new KeyboardEvent("keydown", { key: value, shiftKey: /^[A-Z]$/.test(value), bubbles: true }));
  } else if (selector === "textarea") {
    target.value = value;
    document.getElementById("save").click();
  } else {
    target.value = value;
    target.form.requestSubmit();
  }
})"""


def make_run(folder):
    """About 100,000 findings: half of them of every kind, and half in one group."""
    dirty, index = pl.concat([dirty_orders(rows=ROWS // 20)[0]] * 20), pl.int_range(pl.len())
    gift = pl.when(pl.col("gift") == "no", index % 17 == 0).then(pl.lit("NO")).otherwise("gift")
    dirty.with_columns(order_id=pl.format("A{}", index + ROWS), gift=gift).write_csv(folder / "orders.csv")
    unsmudge.clean(folder / "orders.csv", repair="none", output=folder / "run")


def report_cost():
    dirty, _ = dirty_orders()
    outcome = unsmudge.clean(dirty).cleaner.clean(pl.concat([dirty] * 6)).outcome
    summary, start = outcome.found.summary, time.perf_counter()
    pages.report(summary, outcome.found.ledger, None, table_exhibits(outcome), Path("run"))
    Table("The report", "rows", "seconds to make it (target)").row(
        summary["rows"], against(time.perf_counter() - start, 0.3, lower_is_better=True)
    )


def busy_ms():
    """The CPU time of the server and the browser so far. Unlike the clock's, other work doesn't add to it."""
    return 1000 * sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


class Steps:
    def __init__(self, page, table):
        self.page, self.table = page, table

    def do(self, selector, value):
        return self.page.evaluate(TIMED, [selector, value])

    def time(self, name, target, steps, before=lambda: None):
        """`before` leads up to each step, and is not timed."""
        times, busy = [], []
        for selector, value in steps:
            before()
            start = busy_ms()
            times.append(self.do(selector, value))
            busy.append(busy_ms() - start)
        worst = against(round(max(times)), target, lower_is_better=True)
        self.table.row(name, len(times), round(np.median(times)), worst, round(np.mean(busy)))


def keys(pressed):
    return [("body", key) for key in pressed]


def drive(steps):
    page = steps.page
    steps.do("body", "2")
    largest = page.inner_text("aside [aria-current] .times").strip(" ×")
    steps.do("body", "A")
    steps.time(f"accept a group of {largest}", 100, keys("A" * 8), lambda: steps.do("body", "u"))
    steps.do("body", "u")
    steps.time("undo that", 100, keys("u" * 8), lambda: steps.do("body", "A"))
    steps.do("body", "A")
    steps.time("accept or reject a finding", 100, keys("ar" * 20))
    steps.do("body", "3")
    steps.time("go to a line", 300, [("#wanted", str(line)) for line in range(5, ROWS, ROWS // 8)])
    page.select_option("#by", "0")
    steps.time("go to a key", 300, [("#wanted", f"A{ROWS + row}") for row in range(7, ROWS, ROWS // 8)])
    edits = [("textarea", f"B{number}") for number in range(10)]
    steps.time("edit any cell", 100, edits, lambda: (steps.do("body", "j"), page.keyboard.press("e")))
    steps.time("label a row", 100, keys("cd" * 5))
    steps.time("search all columns", 300, [("#search", text) for text in SEARCHES])
    steps.do("#search", "")
    choices = {name: page.locator(f"#{name} option") for name in ("within", "cause", "change", "state")}
    values = {name: [option.get_attribute("value") for option in options.all()] for name, options in choices.items()}
    steps.time("filter", 300, [(f"#{name}", value) for name, each in values.items() for value in [*each[1:4], ""]])
    steps.do("body", "1")
    steps.do("body", "a")
    steps.time(
        f"confirm the largest offer ({page.inner_text('aside .times').strip(' ×')})",
        100,
        keys("a" * 5),
        lambda: steps.do("body", "u"),
    )


def pages_speed(run):
    findings = len(pl.read_csv(run / "findings.csv", infer_schema=False))
    headings = "step", "times", "median ms", "worst ms (target)", "mean CPU ms"
    table, start = Table(f"{ROWS:,} rows, {findings:,} findings", *headings), time.perf_counter()
    command = [sys.executable, "-m", "unsmudge", "review", run, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            table.row("start the command", 1, *[round(1000 * (time.perf_counter() - start))] * 2, round(busy_ms()))
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.goto(url)
                page.wait_for_timeout(3000)  # a browser is busy with itself at first
                drive(Steps(page, table))
            print(f"\nThe server holds {psutil.Process(server.pid).memory_info().rss / 1e6:,.0f} MB.")
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("report", "pages"))
    parser.add_argument("--keep", type=Path, help="a folder to keep the run in, and to reuse it from")
    options = parser.parse_args()
    if options.only != "pages":
        report_cost()
    if options.only != "report":
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)).absolute()
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / "run").exists():
                make_run(folder)
            pages_speed(shutil.copytree(folder / "run", Path(scratch, "copy")))
