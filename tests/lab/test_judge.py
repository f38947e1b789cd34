import numpy as np

from unsmudge.lab.judge_cases import cases_of, examples_of
from unsmudge.lab.judge_training import reliability, train_judge
from unsmudge.lab.table_demo import orders
from unsmudge.tables.judge.weights import JudgeWeights, shipped


def test_a_judge_is_trained_on_planted_errors_and_saved(tmp_path):
    cases = []
    for seed in range(2):
        orders(250, seed)[:, 2:9].write_csv(tmp_path / f"{seed}.csv")
        cases += [examples_of(case._replace(with_network=False)) for case in cases_of(tmp_path / f"{seed}.csv")]
    assert not cases[0].wrong.any() and sum(case.wrong.sum() for case in cases) > 50
    train_judge(cases, steps=200).save(tmp_path / "weights")
    judge = JudgeWeights.load(tmp_path / "weights")
    bands = reliability(judge, cases).filter(about="wrong")
    assert bands["observed"][0] < 0.05 and bands["observed"][-1] > 0.9
    assert not {*judge.names} - {*shipped().names}, "the measurements have changed: rebuild the judge"
    assert np.isfinite(judge.spread).all()
