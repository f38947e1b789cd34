import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import unsmudge
from unsmudge import UnsmudgeError

FORKING = """
import multiprocessing, numpy, unsmudge

values = numpy.random.default_rng(0).normal(size=(60, 3))
cleaner = unsmudge.clean(values, model="rvae", settings={"epochs": 1}).cleaner
with multiprocessing.get_context("fork").Pool(1) as pool:
    for work in (unsmudge.clean, cleaner.clean, unsmudge.OutlierDetector().fit, unsmudge.corrupt):
        try:
            pool.apply_async(work, [values]).get(30)
        except unsmudge.UnsmudgeError as error:
            print(error)
"""


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"weight": rng.normal(70, 8, 60).round(1), "age": rng.integers(20, 70, 60), "paid": 1})


@pytest.mark.usefixtures("by_text")
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_transformer_gives_columns_in_the_order_of_fitting(people, convert):
    transformer = unsmudge.CleaningTransformer(ignore="paid").fit(convert(people))
    assert transformer.feature_names_in_.tolist() == ["weight", "age", "paid"]
    assert transformer.transform(convert(people.iloc[:, ::-1])).equals(convert(people))
    assert transformer.transform(convert(people[["age", "weight"]])).equals(convert(people[["weight", "age"]]))
    with pytest.raises(UnsmudgeError, match="lacks the column 'paid'"):
        transformer.transform(convert(people.rename(columns={"paid": "owed"})))


def test_the_detector_has_the_names_of_a_frame_and_none_of_an_array(people, tmp_path):
    detector = unsmudge.OutlierDetector().fit(people)
    detector.save(tmp_path / "detector.safetensors")
    for one in (detector, unsmudge.load(tmp_path / "detector.safetensors")):
        assert one.feature_names_in_.tolist() == ["weight", "age", "paid"]
    assert not hasattr(detector.fit(people.to_numpy()), "feature_names_in_")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")
def test_a_process_forked_after_a_fit_is_told_to_spawn():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=120)
    assert done.stdout.count('get_context("spawn")') == 4, done.stderr
