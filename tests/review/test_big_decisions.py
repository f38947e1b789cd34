import polars as pl

from unsmudge.recipe import recipe_of


def test_a_map_and_a_rule_are_previewed_confirmed_and_taken_back(page, run, serve, changes):
    table = pl.read_csv(run.parent / "orders.csv", infer_schema=False)
    variants = {(row, "country"): "United States" for row in (table["country"] == "USA").arg_true()}
    page.goto((run / "report.html").as_uri())
    assert "country USA → United States" in page.inner_text("#variants")
    page.goto(serve(run, ""))
    assert page.inner_text("#preview").startswith(f"It changes {len(variants)} cells")
    page.uncheck(".variants input")
    page.keys("a")
    assert "Tick at least one" in page.said()
    page.check(".variants input")
    page.keys("r")
    assert recipe_of(run).keep == {"country": ["USA"]}
    page.keys("u", "a")
    assert (recipe_of(run).keep, recipe_of(run).maps) == ({}, {"country": {"USA": "United States"}})

    page.press("aside >> text=zip -> city")
    assert "Leeds → Exeter" in page.inner_text(".preview")
    shown = {(int(line.split()[1]) - 2, "city") for line in page.locator(".preview .link").all_inner_texts()}
    page.keys("a", "w")
    assert recipe_of(run).rules == ["zip -> city"] and changes().keys() == variants.keys() | shown
    page.keys("u", "w")
    assert not recipe_of(run).rules and changes() == variants and "zip -> city" in page.inner_text("#chosen h2")


def test_always_keep_and_always_replace_hold_now_and_in_the_next_file(page, run, serve, changes, by_text):
    table = pl.read_csv(run.parent / "orders.csv", infer_schema=False)
    page.goto(url := serve(run))
    page.keys("p")
    page.goto(f"{url}&tab=data&row={(table['country'] == 'Canada').arg_true()[0]}&position=5")
    page.edit("m", "CA")
    assert "that nothing has flagged" in page.inner_text("#objection")
    page.keys("Enter")
    page.keys("w")
    assert changes() == {(row, "country"): "CA" for row in (table["country"] == "Canada").arg_true()}
    assert (
        pl.read_csv(run / "findings.csv", infer_schema=False).filter(value="NO")["decision"].to_list()
        == ["rejected"] * 9
    )
    later = by_text(table.reverse(), using=run, repair="sure").cleaned
    assert (later["gift"] == "NO").sum() == 9 and "Canada" not in later["country"]


def test_a_rules_preview_is_what_stating_it_repairs(cleaned_orders, orders):
    repairs = cleaned_orders.run.exhibit()["repairs"]
    for rule in ("zip -> city", "total = quantity * price"):
        stated, cells = cleaned_orders.cleaner.clean(orders[0], rules=rule).cleaned, repairs[rule]
        made = [stated[row, position] for row, position in zip(cells["row"], cells["position"], strict=True)]
        assert len(made) > 2 and made == cells["text"]
