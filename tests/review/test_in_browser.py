import polars as pl
import pytest

from unsmudge.review import views

MARKUP = '<img src=x onerror="window.ran=1">{{7*7}}'


def test_a_review_by_keyboard(page, run, serve, changes):
    page.goto(serve(run))
    assert page.inner_text("#chosen h2") == "NO → no"
    assert "Held back: the run was asked only to report" in page.inner_text("#chosen")
    page.keys("r")
    page.edit("e", "never")
    page.keys("Shift+A")
    assert page.said() == "✓ Accepted 7 findings."
    page.keys("Shift+R", "u")
    chosen = page.inner_text("#chosen")
    page.keys("w")
    assert "with 8 of" in page.said() and page.inner_text("#chosen") == chosen
    assert sorted(changes().values()) == ["never", *["no"] * 7]
    address = page.evaluate("`${new URLSearchParams(state.place)}`")
    page.wait_for_url(lambda url: url.endswith(address))
    page.reload()
    assert page.inner_text("#chosen") == chosen


def test_a_review_by_mouse(page, run, serve, changes):
    page.goto(serve(run))
    page.click("text=Edit all")
    page.fill("dialog[open] textarea", "not this")
    page.click("text=Cancel")
    page.press("text=Accept all")
    assert "Accepted 9 findings" in page.said()
    page.press("aside button >> nth=0")
    page.press(".list > button >> nth=2")
    assert "3 of 9 in this group" in page.inner_text(".list")
    page.press("text=✕ Reject")
    page.press("text=Write output")
    assert [*changes().values()] == ["no"] * 8


def test_decisions_outlive_a_crash_and_an_unsaved_one_is_not_confirmed(page, run, command, changes):
    process, url = command(run)
    page.goto(url)
    page.keys("a", "a", "a")
    process.kill(), process.wait()
    page.edit("e", "typed")
    assert "not saved" in page.inner_text("#objection") and page.input_value("textarea") == "typed"
    page.goto(command(run)[1])
    assert "3 of" in page.inner_text("#counts")
    page.keys("u", "w")
    assert [*changes().values()] == ["no"] * 2


def test_editing_a_group_whose_values_differ_asks_first(page, run, serve, changes):
    page.goto(serve(run))
    page.press("aside button:has-text('3 ×')")
    page.edit("Shift+E", "Hull")
    assert "differ" in page.inner_text("#objection") and not (run / "decisions.jsonl").exists()
    page.keys("Enter", "2")
    page.keys("w")
    assert [*changes().values()] == ["Hull"] * 3


def test_corrected_rows_lead_to_a_refit_that_says_what_it_learned(page, run, serve, changes, monkeypatch):
    monkeypatch.setattr(views, "ROWS_TO_CHECK", 6)
    page.goto(serve(run, "data") + "&row=7&position=6")
    page.keys("f")
    assert "nothing to learn from" in page.said()
    page.keys("d", "f")
    assert "only beside clean ones" in page.said()
    page.edit("e", "delayed")
    page.keys("4")
    asked = page.inner_text("#question h3")
    page.keys("s")
    assert page.inner_text("#question h3") != asked
    page.keys("u")
    assert page.inner_text("#question h3") == asked and page.inner_text("#progress") == "1 of 6 checked"
    seen = set()
    for _ in range(5):
        seen.add(page.inner_text("#question h3"))
        while page.locator("#row-cells .open").count():
            page.press("#row-cells .open >> nth=0")
            page.keys("a")
        page.keys("c")
    assert len(seen) == 5 and "enough to learn from" in page.inner_text("#question")
    first_model = (run / "model.safetensors").read_bytes()
    page.press("#question >> text=Refit >> nth=-1")
    assert "Refitted with 6 labels" in page.said() and (run / "model.safetensors").read_bytes() != first_model
    assert "Your decisions are followed" in page.inner_text("#learned")
    assert "delayed" in changes().values() and page.locator("#labelled li").count() == 6


def test_a_row_is_not_called_right_over_an_open_finding_without_asking(page, run, serve):
    page.goto(serve(run, "labels") + "&row=1")
    page.keys("c")
    assert "not decided on gift" in page.inner_text("#objection") and not (run / "decisions.jsonl").exists()
    page.press("#save")
    assert page.inner_text("#labels") == "1 clean, 0 dirty"


def test_on_a_phone_the_chosen_finding_comes_into_view(page, run, serve):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(serve(run))
    page.press("aside button >> nth=-1")
    assert 0 <= page.locator("#chosen h2").bounding_box()["y"] < 400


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
        assert page.locator("img[src]").count() == 0 and page.evaluate("window.ran") is None
    page.edit("e", "<img src=y>")
    assert "<img src=y>" in page.inner_text("#chosen h2")
    for tab in "342":
        page.keys(tab)
        assert MARKUP[-20:] in page.inner_text("#view") and page.locator("#view img").count() == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_fit_a_narrow_window_follow_the_theme_and_load_nothing(page, run, serve, scheme):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme=scheme)
    url, loaded = serve(run) + "&row=4&position=6", []
    urls = [(run / "report.html").as_uri(), *(f"{url}&tab={tab}" for tab in ("offers", "findings", "data", "labels"))]
    page.on("request", lambda request: loaded.append(request.url))
    for url in urls:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        text, behind = page.evaluate(
            "['color', 'backgroundColor'].map((name) => +getComputedStyle(document.body)[name].match(/\\d+/))"
        )
        assert (behind - text) * (1 if scheme == "light" else -1) > 180
    assert loaded == urls
