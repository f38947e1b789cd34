import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack

import numpy as np
import polars as pl
import pytest

import unsmudge
from unsmudge.models.masked.model import MaskedVAE
from unsmudge.review.server import Server, listen
from unsmudge.review.session import Session


def lacking(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(what)


@pytest.fixture(scope="session")
def needs():
    """Gives the path of a program from Debian's `package`."""
    return lambda name, package: (
        shutil.which(name) or lacking(f"There is no {name}. On Debian: apt-get install {package}.")
    )


@pytest.fixture(scope="module")
def browser(needs):
    chromium = needs("chromium", "chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("Playwright is not installed. It comes with the extra `test`.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Makes pages that fail their test on any script error. `keys`, `edit` and `press` wait for the reply."""
    context, problems = browser.new_context(), []

    def new_page():
        def keys(*pressed):
            for key in pressed:
                page.keyboard.press(key)
            page.wait_for_selector("#view[aria-busy=false]:not(:has(.job))", timeout=120_000)

        def edit(key, text):
            page.keys(key)
            page.fill("#editor[open] textarea", text)
            page.keys("Enter")

        def press(selector):
            page.click(selector)
            page.keys()

        page = context.new_page()
        page.keys, page.edit, page.press, page.said = keys, edit, press, lambda: page.inner_text("#message")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("response", lambda reply: reply.status >= 500 and problems.append(reply.url))
        page.on("console", lambda note: "Content Security Policy" in note.text and problems.append(note.text))
        return page

    yield new_page
    context.close()
    assert not problems


@pytest.fixture
def page(new_page):
    return new_page()


LONG_NAME = "what the customer said about the delivery, in their own words and at whatever length they liked"


def shop_table():
    """Its faults are plain to any judge. The largest group is 9 × NO → no, in rows 1, 11, … 81."""
    rng, rows = np.random.default_rng(0), np.arange(400)
    town = rng.integers(4, size=len(rows))
    table = pl.DataFrame(
        {
            "id": [f"A{1000 + row}" for row in rows],
            "zip": np.array(["35233", "48104", "60614", "73301"])[town],
            "city": np.array(["Leeds", "York", "Bristol", "Exeter"])[town],
            "gift": np.where(rows % 5, "no", "yes"),
            "price": [f"{price:.1f}".replace(".", ",") for price in rng.uniform(40, 60, len(rows))],
            "country": rng.choice(["United States", "USA", "Canada"], len(rows), p=[0.5, 0.2, 0.3]),
            LONG_NAME: rng.choice(["fine", "late"], len(rows)),
        }
    )
    for row in range(1, 90, 10):
        table[row, "gift"] = "NO"
    for row in (np.flatnonzero(town == one)[-1] for one in range(3)):
        table[int(row), "city"] = table[int(row), "city"].upper()
    table[int(np.flatnonzero(town == 3)[40]), "city"] = "Leeds"
    table[4, LONG_NAME] = "It was left at the door. " * 80 + "The end."
    return table


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    place = tmp_path_factory.mktemp("shop")
    shop_table().write_csv(place / "orders.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MaskedVAE, "fit", lambda *_: None)
        unsmudge.clean(place / "orders.csv", repair="none", output=place / "run")
    return place


@pytest.fixture
def run(first_run, tmp_path, by_text):
    """The folder of a run on `shop_table`, in which nothing is applied yet. A copy of the input lies beside it."""
    return shutil.copytree(first_run, tmp_path, dirs_exist_ok=True) / "run"


@pytest.fixture
def changes(run):
    """Gives the (row, column) of each cell that the written output changes, with its new text."""

    def changes():
        before, after = (
            pl.read_csv(path, infer_schema=False) for path in (run.parent / "orders.csv", run / "cleaned.csv")
        )
        return {
            (row, name): after[row, name]
            for name in before.columns
            for row in before[name].ne_missing(after[name]).arg_true()
        }

    return changes


@pytest.fixture
def serve():
    """Serve a folder from this process, and give the address."""
    with ExitStack() as stack:

        def serve(folder, tab="findings", data=None):
            server = Server(Session(folder, data), stack.enter_context(listen(0)))
            thread = threading.Thread(target=server.run)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return f"{server.url}&tab={tab}"

        yield serve


@pytest.fixture
def command():
    """Start `unsmudge review` itself, and give the process and the address."""
    with ExitStack() as stack:

        def command(folder):
            arguments = [sys.executable, "-m", "unsmudge", "review", folder, "--no-browser"]
            process = stack.enter_context(subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, re.search(r"http\S+", process.stdout.readline())[0] + "&tab=findings"

        yield command
