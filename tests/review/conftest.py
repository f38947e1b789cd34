import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

import unsmudge
from unsmudge.review.server import Server, listen
from unsmudge.review.session import Session


@pytest.fixture(scope="module")
def browser():
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    if not (chromium := shutil.which("chromium")):
        stop("There is no chromium on the PATH. On Debian: apt-get install chromium.")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        stop("Playwright is not installed. It comes with the extra `test`.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def new_page(browser):
    """Makes pages that fail their test on any script error or blocked resource. `keys` types, and waits for all."""
    context, problems = browser.new_context(), []

    def new_page():
        def keys(*pressed):
            for key in pressed:
                page.keyboard.press(key)
            page.wait_for_selector("#view[aria-busy=false]:not(:has(.job))", timeout=120_000)

        page = context.new_page()
        page.keys = keys
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda note: "Content Security Policy" in note.text and problems.append(note.text))
        return page

    yield new_page
    context.close()
    assert not problems


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def run(tmp_path, orders, by_text):
    """The folder of a run on 400 orders, in which nothing is applied yet. Its largest group is 5 × NO → no."""
    dirty = orders[0][:400].clone()
    for row in (dirty["gift"] == "no").arg_true()[:5]:
        dirty[row, "gift"] = "NO"
    dirty.write_csv(tmp_path / "orders.csv")
    unsmudge.clean(tmp_path / "orders.csv", repair="none", output=tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def serve():
    """Serve a folder from this process, and give the address."""
    with ExitStack() as stack:

        def serve(folder):
            server = Server(Session(folder), stack.enter_context(listen(0)))
            thread = threading.Thread(target=server.run)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return server.url

        yield serve


@pytest.fixture
def command():
    """Start `unsmudge review` itself, and give the process and the address."""
    with ExitStack() as stack:

        def command(folder):
            arguments = [sys.executable, "-m", "unsmudge", "review", folder, "--no-browser"]
            process = stack.enter_context(subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            return process, re.search(r"http\S+", process.stdout.readline())[0]

        yield command
