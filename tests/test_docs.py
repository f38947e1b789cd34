"""Runs the examples in the README and the manual, each page in a folder that holds just the demos' output."""

import re
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

from unsmudge.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Shell blocks run if they hold nothing but `unsmudge` commands; the others install things or never end."""
    blocks = re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)
    return [
        (language, code)
        for language, code in blocks
        if language == "python" or all(line.startswith("unsmudge ") for line in code.splitlines())
    ]


def run(line):
    assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False), f"{line} failed"


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("demos")):
        run("unsmudge demo")
        run("unsmudge demo images")
    return folder


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, demos, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demos, tmp_path / "page"))
    namespace = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, namespace)
        else:
            for line in code.splitlines():
                run(line)


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / (target or page.name)
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], anchor
