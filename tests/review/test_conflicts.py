"""Two tabs, and clicks that come too soon."""

import threading

import pytest

from unsmudge.review.session import Session


@pytest.mark.parametrize(("key", "job"), [("w", "write"), ("f", "refit")])
def test_an_edit_during_a_job_is_refused_and_kept_until_it_can_be_saved(
    page, new_page, run, serve, changes, monkeypatch, key, job
):
    work, may_go_on = getattr(Session, job), threading.Event()
    monkeypatch.setattr(Session, job, lambda session: may_go_on.wait(120) and work(session))
    url, other = serve(run), new_page()
    other.goto(url + "&row=11&position=3")
    other.keys("a")
    page.goto(url + "&row=1&position=3")
    page.keys("e")
    page.fill("textarea", "never")
    other.keyboard.press(key)
    other.wait_for_selector(".job")
    page.keyboard.press("Enter")
    page.wait_for_selector("#objection:has-text('not saved')")
    may_go_on.set()
    other.keys(), page.keys()
    assert "the output" in other.said() and changes() == {(11, "gift"): "no"}
    assert page.input_value("textarea") == "never"
    page.keys("Enter")
    page.keys("w")
    assert changes() == {(1, "gift"): "never", (11, "gift"): "no"}


@pytest.mark.parametrize("stale", ["r", "Shift+A", "u", "c"])
def test_a_stale_tab_is_refused_and_redrawn(page, new_page, run, serve, stale):
    url, other = serve(run) + "&row=1&position=3", new_page()
    other.goto(url)
    other.keys("d")
    page.goto(url)
    other.edit("e", "never")
    stored = (run / "decisions.jsonl").read_text()
    # The second key is typed before the refusal can be read.
    page.evaluate("(key) => { [key, 'r'].forEach((one) => enqueue(() => pressKey(one))); }", stale[-1])
    page.keys()
    assert "not saved" in page.said() and page.inner_text("#chosen h2") == "NO → never"
    assert (run / "decisions.jsonl").read_text() == stored
    page.keys(stale)
    assert page.said().startswith("✓")


@pytest.mark.parametrize("is_answered", [False, True], ids=["before the reply", "after the reply"])
def test_a_double_click_is_one_step(page, run, serve, is_answered):
    def double_click(text):
        box = page.locator(f"#view button:has-text('{text}')").first.bounding_box()
        page.mouse.move(box["x"] + 10, box["y"] + 10)
        for clicks in (1, 2):
            page.mouse.down(click_count=clicks), page.mouse.up(click_count=clicks)
            if is_answered or clicks == 2:
                page.keys()
        return len((run / "decisions.jsonl").read_text().splitlines())

    page.goto(serve(run))
    assert [double_click(text) for text in ("Accept", "Reject", "Undo", "Accept the other")] == [1, 2, 3, 4]
    page.keys("4")
    assert double_click("Wrong, but") == 5
