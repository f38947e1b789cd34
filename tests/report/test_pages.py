import re
from html.parser import HTMLParser

import numpy as np
import polars as pl

from unsmudge.report import pages
from unsmudge.report.markup import clip_path, percent, split
from unsmudge.report.table_exhibits import table_exhibits


def words(html):
    parts, parser = [], HTMLParser()
    parser.handle_data = parts.append
    parser.feed(re.sub(r"<style>.*?</style>", "", html, flags=re.S))
    return " ".join("".join(parts).split())


def test_the_report_agrees_with_the_findings(cleaned_orders, tmp_path):
    cleaned_orders.write(tmp_path)
    findings, text = cleaned_orders.findings, words((tmp_path / "report.html").read_text())
    first_screen = text[: text.index("marks the suspect cells")]
    assert f"{findings['row'].n_unique() / 2_000:.1%}".replace(".0%", "%") + " of rows" in first_screen
    assert f"{findings['applied'].sum()} cells repaired" in first_screen
    assert f"{(~findings['applied']).sum()} need your decision" in first_screen
    assert f"price money {len(findings.filter(column='price'))} findings" in text
    assert re.search(r"Dependencies what settles.* zip → city", text)


def test_plots_account_for_every_suspect(cleaned_orders):
    for name, plot in table_exhibits(cleaned_orders.outcome)["plots"].items():
        marked = plot.get("suspects") or [suspects for _, _, suspects in plot["bars"]]
        assert plot["elsewhere"] >= 0
        assert sum(marked) + plot["elsewhere"] == len(cleaned_orders.findings.filter(column=name))


def test_a_histogram_of_whole_numbers_has_a_bar_for_each(by_text):
    values = np.random.default_rng(0).integers(3, 13, 500)
    plot = table_exhibits(by_text({"size": [*values, 9_000]}).outcome)["plots"]["size"]
    assert plot["counts"] == [0, *np.bincount(values)[3:], 1]
    assert plot["ends"] == ["3", "12"]


def test_the_notebook_view_groups_repeated_changes(by_text):
    html = by_text({"state": ["Alabama"] * 900 + ["Georgia"] * 900 + ["ALABAMA"] * 4})._repr_html_()
    assert "4 ×state ALABAMA → Alabama" in words(html)
    assert "<html" not in html and len(html) < 20_000
    assert "Nothing looks wrong" in words(by_text({"state": ["Alabama", "Georgia"] * 50})._repr_html_())


def test_the_report_stays_small_under_the_widest_table_with_the_worst_text(cleaned_orders, tmp_path):
    outcome, long = cleaned_orders.outcome, "<&>\"'" * 200
    names = [f"{number}{long}" for number in range(5_000)]
    ledger = outcome.found.ledger.collect().sample(20_000, with_replacement=True, seed=0)
    ledger = ledger.with_columns(
        column=pl.Series(names * 4), value=pl.lit(long), text=pl.lit("x" + long), why=pl.lit(long)
    )
    summary = cleaned_orders.summary | {
        "columns": [{"name": name, "kind": "category", "findings": 4, "applied": 1} for name in names],
        "dependencies": [f"{name} -> {name}" for name in names],
        "notes": names,
    }
    exhibits = table_exhibits(outcome)
    exhibits["plots"] = dict.fromkeys(names, exhibits["plots"]["city"] | {"bars": [(long, 0.1, 1)] * 5})
    exhibits["rows"] = [row | {"cells": [(name, long) for name in names[:40]]} for row in exhibits["rows"]]
    assert len(pages.report(summary, ledger.lazy(), long, exhibits, tmp_path).encode()) < 5_000_000


def test_the_difference_stays_in_view_and_stray_spaces_show():
    start, middle, end = split("a" * 300 + "x" + "b" * 300, "a" * 300 + "y" + "b" * 300, 24)
    assert middle == "x" and len(start + middle + end) == 24
    assert split("yes ", "yes", 24) == ("yes", "␣", "")


def test_a_share_is_never_rounded_to_none_or_all():
    assert [percent(share) for share in (0, 1e-6, 0.055, 0.99999, 1)] == ["0%", "<0.1%", "5.5%", ">99.9%", "100%"]


def test_open_findings_come_before_repaired_ones_and_an_estimate_says_so(cleaned_orders, tmp_path):
    outcome, own = cleaned_orders.outcome, cleaned_orders.outcome.found.ledger.collect()
    ledger = own[:1].sample(100, with_replacement=True).with_row_index()
    is_open = pl.col("index") == 99
    ledger = ledger.with_columns(
        value=(pl.col("index") // 3).cast(pl.String), applied=~is_open, estimate=is_open, locked=False
    ).with_columns(held_back=pl.when(is_open).then(pl.lit("it is a guess")))
    page = pages.report(cleaned_orders.summary, ledger.drop("index").lazy(), None, table_exhibits(outcome), tmp_path)
    first = words(page).partition("Findings by cause")[2].partition("✓ repaired")[0]
    assert "33 → about" in first and "Held back: it is a guess" in first and "is an estimate" in first


def test_a_long_path_keeps_its_end():
    clipped = clip_path("scans/" + "deep/" * 30 + "IMG_0042.png", 30)
    assert len(clipped) == 30 and clipped.startswith("scans/") and clipped.endswith("deep/IMG_0042.png")
