import json

import polars as pl
import pytest

import unsmudge

MARKUP = '<img src=x onerror="window.ran=1">{{7*7}}'


def edit(page, key, text):
    page.keyboard.press(key)
    page.fill("dialog[open] textarea", text)
    page.keys("Enter")


def changes(run):
    before, after = (pl.read_csv(path, infer_schema=False) for path in (run.parent / "orders.csv", run / "cleaned.csv"))
    return [
        (old, new) for name in before.columns for old, new in zip(before[name], after[name], strict=True) if old != new
    ]


def test_a_review_by_keyboard(page, run, serve):
    page.goto(serve(run))
    assert page.inner_text("#finding h2") == "NO → no"
    page.keys("r")
    edit(page, "e", "never")
    page.keys("Shift+A")
    assert page.inner_text("#message") == "✓ Accepted 3 findings."
    page.keys("Shift+R", "u", "w")
    assert "with 4 of" in page.inner_text("#message")
    assert sorted(changes(run)) == [("NO", "never"), *[("NO", "no")] * 3]


def test_a_review_by_mouse(page, run, serve):
    page.goto(serve(run))
    page.click("text=Edit all")
    page.fill("dialog[open] textarea", "not this")
    page.click("text=Cancel")
    page.click("text=Accept all")
    page.wait_for_selector("text=Accepted 5 findings")
    page.click("aside button >> nth=0")
    page.click(".list > button >> nth=2")
    page.wait_for_selector("text=3 of 5 in this group")
    page.click("text=✕ Reject")
    page.wait_for_selector("text=Rejected 1 finding")
    page.click("text=Write output")
    page.wait_for_selector("text=Wrote")
    assert changes(run) == [("NO", "no")] * 4


def test_decisions_outlive_a_crash_and_an_unsaved_one_is_not_confirmed(page, run, command):
    process, url = command(run)
    page.goto(url)
    page.keys("a", "a", "a")
    process.kill(), process.wait()
    page.keys("a")
    assert "not saved" in page.inner_text("#message")
    page.goto(command(run)[1])
    assert "3 of" in page.inner_text("#counts")
    page.keys("u", "w")
    assert changes(run) == [("NO", "no")] * 2


def test_labels_are_proposed_and_a_refit_keeps_them_and_the_decisions(page, run, serve, monkeypatch):
    monkeypatch.undo()  # a real network this time
    unsmudge.clean(run.parent / "orders.csv", repair="none", settings={"steps": 24}, output=run)
    first_model = (run / "model.safetensors").read_bytes()
    page.goto(serve(run))
    edit(page, "Shift+E", "never")
    page.keys("f")
    assert "at least one clean and one dirty" in page.inner_text("#message")
    page.keys("t")
    asked = []
    for key in "dcsdc":
        asked.append(page.inner_text("h2"))
        page.keys(key)
    assert len(set(asked)) == 5 and page.inner_text("#labels") == "2 clean, 2 dirty"
    page.keyboard.press("f")
    page.wait_for_selector("progress")
    page.keys()
    assert "Refitted with 4 labels" in page.inner_text("#message")
    assert (run / "model.safetensors").read_bytes() != first_model
    edited = pl.read_csv(run / "findings.csv", infer_schema=False).filter(pl.col("decision") == "edited")
    assert len(edited) and sorted(changes(run)) == sorted((value, "never") for value in edited["value"])
    assert json.loads((run / "summary.json").read_text())["run"]["options"]["settings"] == {"steps": 24}


def test_a_page_left_open_from_before_a_write_decides_nothing(page, new_page, run, serve):
    url, other = serve(run), new_page()
    page.goto(url), other.goto(url)
    other.keys("w")
    page.keys("a")
    assert "Nothing was decided" in page.inner_text("#message") and not (run / "decisions.jsonl").exists()


def test_markup_in_cells_and_names_shows_as_text(page, serve, by_text, tmp_path):
    data = tmp_path / "<img src=x onerror=window.ran=1>.csv"
    pl.DataFrame({MARKUP: [MARKUP, "</script><i>plain"] * 100 + [MARKUP.upper()]}).write_csv(data)
    result = by_text(data, output=tmp_path / "run")
    (tmp_path / "notebook.html").write_text("<meta charset=utf-8>" + result._repr_html_())
    for url in (
        (tmp_path / "run/report.html").as_uri(),
        (tmp_path / "notebook.html").as_uri(),
        serve(tmp_path / "run"),
    ):
        page.goto(url)
        assert data.name in page.inner_text("body") and MARKUP[:30] in page.inner_text("body")
        assert page.locator("img").count() == 0 and page.evaluate("window.ran") is None
    edit(page, "e", "<img src=y>")
    assert "<img src=y>" in page.inner_text("#finding h2") and page.locator("img").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_fit_a_narrow_window_follow_the_theme_and_load_nothing(page, run, serve, scheme):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme=scheme)
    urls, loaded = [(run / "report.html").as_uri(), serve(run)], []
    page.on("request", lambda request: loaded.append(request.url))
    for url in urls:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        text, behind = page.evaluate(
            "['color', 'backgroundColor'].map((name) => +getComputedStyle(document.body)[name].match(/\\d+/))"
        )
        assert (behind - text) * (1 if scheme == "light" else -1) > 180
    assert loaded == urls
