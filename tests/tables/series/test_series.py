import numpy as np
import polars as pl
import pytest

from unsmudge import UnsmudgeError
from unsmudge.files.tables import source
from unsmudge.tables.series.gaps import gaps_in
from unsmudge.tables.series.timeline import Timeline

TOLD = {"time": "at", "by": "station"}


def weather(hours=600, uneven=False):
    """Two stations, with a front in the middle, a downpour, and humidity that follows the temperature."""
    rng, parts = np.random.default_rng(0), []
    for station, level in (("north", 5), ("south", 15)):
        minutes = np.cumsum(rng.integers(5, 115, hours)) if uneven else 60 * np.arange(hours)
        front = -12 * (np.arange(hours) >= hours // 2)
        temp = level + 8 * np.sin(minutes / 1440 * 2 * np.pi) + front + np.cumsum(rng.normal(0, 0.3, hours))
        rain = np.where(rng.random(hours) < 0.06, rng.exponential(2, hours), 0)
        rain[100] = 19
        columns = {"at": (np.datetime64("2024-03-01T00:00") + minutes).astype(str), "station": station}
        readings = {"temp": temp, "humid": 60 - 1.5 * temp + rng.normal(0, 1, hours), "rain": rain}
        parts.append(pl.DataFrame(columns | {name: values.round(1) for name, values in readings.items()}))
    return pl.concat(parts)


@pytest.mark.parametrize("uneven", [False, True])
def test_nature_is_no_error_but_a_spike_within_range_is_in_any_row_order(by_text, uneven, monkeypatch):
    truth = weather(uneven=uneven)
    assert by_text(truth, **TOLD).findings.is_empty()
    dirty, rows = truth.clone(), [0, 50, 420, 700, 1_000]
    for row in rows:
        dirty[row, "temp"] += 9 if truth[row, "temp"] < truth["temp"].median() else -9
    result = by_text(dirty, **TOLD)
    found = result.findings.sort("row")
    assert found["row", "column", "cause", "estimate"].rows() == [(row, "temp", "spike", True) for row in rows]
    assert found["suggestion"].cast(pl.Float64)[1:].to_numpy() == pytest.approx(truth["temp"][rows[1:]], abs=1)
    assert result.cleaned.equals(dirty)
    monkeypatch.setattr(source, "CELLS_A_CHUNK", 5 * 100)
    order = np.random.default_rng(0).permutation(len(dirty))
    again = result.cleaner.clean(dirty[order])
    np.testing.assert_allclose(again.cell_probability, result.cell_probability[order], atol=1e-6)
    assert again.suggested["temp"].equals(result.suggested["temp"][order])
    assert by_text(dirty, keep={"temp": dirty["temp"][rows].to_list()}, **TOLD).findings.is_empty()


def test_stuck_runs_repeated_times_and_gaps_are_named(by_text, tmp_path):
    frame = weather()
    frame = frame.with_columns(frame["humid"].clone().scatter(range(201, 212), frame[200, "humid"]))
    frame[400, "at"] = frame[399, "at"]
    frame = pl.concat([frame[:900], frame[906:]])
    frame.write_csv(tmp_path / "in.csv")
    result = by_text(tmp_path / "in.csv", repair="blank", **TOLD)
    found = dict(result.findings.sort("row").group_by("cause").agg("row").rows())
    assert found == {"stuck": [*range(201, 212)], "repeated time": [400], "gap": [401, 900]}
    reasons = " ".join(result.findings["reason"])
    assert "12 readings in a row are the same, from line 202" in reasons and "line 401 has the same time" in reasons
    assert "7 hours earlier; the usual step is 1 hour" in reasons
    assert result.cleaned["at"].equals(frame["at"])


def test_weekends_and_holidays_are_no_gaps():
    days = np.arange("2023-01-02", "2024-01-01", dtype="datetime64[D]")
    days = days[np.is_busday(days, holidays=["2023-04-07", "2023-04-10", "2023-07-04"])]
    seconds = np.delete(days, range(100, 115)).astype("datetime64[s]").astype(float)
    assert gaps_in(Timeline(np.zeros(len(seconds), int), seconds), True)[0].tolist() == [100]


def test_the_hour_that_the_clocks_repeat_is_no_repeated_time(by_text):
    moments = pl.datetime_range(pl.datetime(2023, 10, 27), pl.datetime(2023, 10, 31), "1h", eager=True, time_zone="UTC")
    written = moments.dt.convert_time_zone("Europe/Berlin").dt.to_string("%Y-%m-%dT%H:%M:%S%:z")
    causes = by_text({"at": written, "temp": weather()["temp"][: len(written)]}, time="at").findings["cause"]
    assert not {"gap", "repeated time"} & {*causes}


def test_a_series_is_proposed_and_a_forgotten_option_is_named(by_text, orders):
    frame = weather()
    assert any("--time at --by station" in note for note in by_text(frame).summary["notes"])
    assert by_text(orders[1]).summary["offered_series"] is None
    result = by_text(frame, time="at")
    assert result.findings.is_empty() and any("with --by" in note for note in result.summary["notes"])
    with pytest.raises(UnsmudgeError, match="--time needs an order, but 'station'"):
        by_text(frame, time="station")


def test_odd_series_give_finite_probabilities(by_text):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "month": [f"{2000 + n // 12}-{n % 12 + 1:02}" for n in range(60)],
            "alone": [f"s{n}" for n in range(60)],
            "holes": np.where(rng.random(60) < 0.5, np.nan, rng.normal(size=60)),
            "huge": [1e300, *rng.normal(size=59)],
            "count": np.arange(60) // 2,
        }
    )
    cleaner = by_text(frame, time="month").cleaner
    for part, by in ((frame, ()), (frame, "alone"), (frame[:1], ()), (frame[:0], ()), (frame[:25], ())):
        assert np.isfinite(cleaner.clean(part, by=by).cell_probability).all()
