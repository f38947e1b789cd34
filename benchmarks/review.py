"""How quick the report and the review page are with 100,000 findings, in Chromium. The data is generated."""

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
from common import Table, against
from playwright.sync_api import sync_playwright

import unsmudge
from unsmudge.lab.table_demo import dirty_orders
from unsmudge.report import pages
from unsmudge.report.table_exhibits import table_exhibits

FINDINGS = 100_000
# From the key going down to the first frame that shows the server's reply.
TIMED_KEY = """([key, shiftKey]) => new Promise((done) => {
  const view = document.getElementById("view"), start = performance.now();
  new MutationObserver((_, watch) => {
    watch.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  }).observe(view, { childList: true });
  document.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey }));
})"""


def make_run(folder):
    """Half of the findings are of every kind, and half are one group."""
    dirty, _ = dirty_orders()
    first = unsmudge.clean(dirty)
    rows = np.resize(first.findings["row"].unique().sort(), FINDINGS // 2 + 1_000)
    dirty[rows].with_columns(gift=pl.lit("NO")).write_csv(folder / "orders.csv")
    first.cleaner.clean(folder / "orders.csv", repair="none", output=folder / "run")


def report_cost():
    dirty, _ = dirty_orders()
    outcome = unsmudge.clean(dirty).cleaner.clean(pl.concat([dirty] * 6)).outcome
    summary, start = outcome.found.summary, time.perf_counter()
    pages.report(summary, outcome.found.ledger, None, table_exhibits(outcome), Path("run"))
    Table("The report", "rows", "seconds to make it (target)").row(
        summary["rows"], against(time.perf_counter() - start, 0.3, lower_is_better=True)
    )


def opening(browser, url):
    page, start = browser.new_page(), time.perf_counter()
    page.goto(url)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return page, 1000 * (time.perf_counter() - start)


def pages_speed(run):
    findings = len(pl.read_csv(run / "findings.csv", infer_schema=False))
    assert findings >= FINDINGS
    size = (run / "report.html").stat().st_size / 1e6
    table = Table(
        f"{findings:,} findings; report.html has {size:.2f} MB", "step", "times", "median ms", "worst ms (target)"
    )

    def show(step, times, target):
        table.row(step, len(times), round(np.median(times)), against(round(max(times)), target, lower_is_better=True))

    start = time.perf_counter()
    command = [sys.executable, "-m", "unsmudge", "review", run, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            show("start the command", [1000 * (time.perf_counter() - start)], None)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                show("open the report", [opening(browser, (run / "report.html").as_uri())[1] for _ in range(3)], 1000)
                opened = [opening(browser, url) for _ in range(3)]
                show("open the review page", [took for _, took in opened], 1000)
                page = opened[-1][0]
                largest = page.inner_text("aside [aria-current] .times").strip(" ×")
                whole = [[page.evaluate(TIMED_KEY, key) for key in (["A", True], ["u", False])] for _ in range(10)]
                show(f"accept a group of {largest}", [took for took, _ in whole], 100)
                show("undo that", [took for _, took in whole], 100)
                show("accept or reject a finding", [page.evaluate(TIMED_KEY, [key, False]) for key in "ar" * 50], 100)
        finally:
            server.terminate()
    assert len((run / "decisions.jsonl").read_text().splitlines()) == 120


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
