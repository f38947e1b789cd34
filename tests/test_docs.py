"""Runs the examples in the README and the manual, each page in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "docs/tables.md", "docs/scaling.md"]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """Shell blocks run if they hold nothing but `unsmudge` commands; the others install things or never end."""
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / page).read_text(), re.S)
    monkeypatch.chdir(tmp_path)
    script = f'set -e; unsmudge() {{ "{sys.executable}" -m unsmudge "$@"; }}\n'
    namespace, ran = {}, 0
    for language, code in blocks:
        if language == "python":
            exec(code, namespace)
            ran += 1
        elif all(line.startswith("unsmudge ") and "review" not in line for line in code.splitlines()):
            subprocess.run(["bash", "-c", script + code], check=True, stdout=subprocess.DEVNULL, env=os.environ)
            ran += 1
    assert ran


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
