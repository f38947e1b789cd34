"""Errors that show only beside other rows: in groups, along trends, and as copies."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, f1_score

import unsmudge

PORTS = "Bergen Dover Genoa Gdansk Lisbon Malmo Oslo Porto Riga Split Toulon Varna".split()  # noqa: SIM905


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_an_amount_is_judged_with_its_currency(by_text, rng):
    currency = rng.choice(["EUR", "GBP", "JPY"], 900, p=[0.6, 0.37, 0.03])
    amount = rng.lognormal(4, 0.25, 900).round(2) * np.where(currency == "JPY", 160, 1)
    untouched = by_text({"currency": currency, "amount": amount.round(2)})
    assert len(untouched.findings) <= 1 and np.median(untouched.cell_probability[currency == "JPY", 1]) < 0.4

    wrong = [*np.flatnonzero(currency == "EUR")[:20], *np.flatnonzero(currency == "JPY")[:2]]
    amount[wrong] *= np.where(currency[wrong] == "JPY", 1 / 160, 160)
    result = by_text({"currency": currency, "amount": amount.round(2)})
    assert {*np.argsort(-result.cell_probability[:, 1])[:22]} >= {*wrong[:20]}
    assert result.cell_probability[wrong[:20], 1].min() > 2 * np.median(result.cell_probability[currency == "JPY", 1])


def test_a_route_gives_its_distance_though_a_fifth_are_wrong(by_text, rng):
    (start, end), distances = rng.integers(12, size=(2, 2_000)), rng.integers(100, 3_000, (12, 12))
    wrong = rng.random(2_000) < 0.2
    distance = np.where(wrong, rng.choice(distances.ravel(), 2_000), distances[start, end])
    result = by_text({"from": np.take(PORTS, start), "to": np.take(PORTS, end), "miles": distance})
    assert average_precision_score(wrong, result.cell_probability[:, 2]) > 0.9


def test_one_value_can_decide_another(by_text, rng):
    role = rng.choice(["Husband", "Wife", "Child", "Lodger", "Single"], 2_000, p=[0.35, 0.15, 0.2, 0.1, 0.2])
    sex = np.where(role == "Husband", "Male", np.where(role == "Wife", "Female", rng.choice(["Male", "Female"], 2_000)))
    sex[wrong := np.flatnonzero(role == "Husband")[:4]] = "Female"
    result = by_text({"role": role, "sex": sex, "age": rng.integers(18, 80, 2_000)})
    assert {*np.argsort(-result.cell_probability.max(1))[:4]} == {*wrong}


def test_values_that_were_pasted_again_rank_above_their_originals(by_text, rng):
    parcels = {
        "parcel": np.arange(300) + 1,
        "area": rng.lognormal(7, 1, 300).round(6),
        "deed": [f"{number:X}" for number in rng.integers(2**44, 2**48, 300)],
    }
    wrong = (rng.random((3, 300)) < 0.15) & (np.arange(300) % 20 > 0)
    pasted = [np.take(cells, np.arange(300) // 20 * 20) for cells in parcels.values()]
    result = by_text(dict(zip(parcels, map(np.where, wrong, pasted, parcels.values()), strict=True)))
    assert average_precision_score(wrong.T.ravel(), result.cell_probability.ravel()) > 0.8
    assert result.findings["cause"].mode().item() == "repeated" and not result.findings["applied"].any()


def test_a_value_that_repeats_with_the_rest_of_its_row_is_no_copy(by_text, rng):
    site = np.sort(np.r_[np.arange(250), rng.integers(250, size=50)])
    places = {
        "address": [f"{number} Mill Lane" for number in site * 3],
        "latitude": rng.normal(50, 1, 250).round(5)[site],
    }
    assert by_text(places | {"visit": np.arange(300)}).findings.is_empty()


def test_the_network_does_not_learn_a_quarter_of_a_column_as_its_tail(rng):
    depth, wrong = rng.normal(500, 5, 600).round(1), rng.random(600) < 0.25
    depth[wrong] = rng.choice([-1, 1], wrong.sum()) * rng.uniform(300, 480, wrong.sum()).round(1) + 500
    table = pl.DataFrame({"depth": depth, "port": rng.choice(PORTS, 600), "crew": rng.poisson(9, 600)})
    found = unsmudge.clean(table).findings.filter(column="depth")
    assert f1_score(wrong, np.isin(range(600), found["row"])) > 0.95
    assert found["suggestion"].cast(float).is_between(485, 515).all()
