import pickle

import numpy as np
import pytest

from unsmudge.columns.infer import infer_columns
from unsmudge.lab.judge import rebuild
from unsmudge.lab.judge_cases import cases_of, examples_of, is_held_out
from unsmudge.lab.judge_scores import detection, reliability
from unsmudge.lab.planting import damage
from unsmudge.lab.table_demo import orders
from unsmudge.tables.judge.weights import JudgeWeights, shipped


def test_the_command_trains_a_judge_on_planted_errors(tmp_path, capsys):
    names, cases = [f"{number}.csv" for number in range(40)], []
    (tables := tmp_path / "tables").mkdir(), (kept := tmp_path / "kept").mkdir()
    for seed, name in enumerate([next(filter(is_held_out, names)), *[n for n in names if not is_held_out(n)][:2]]):
        orders(250, seed)[:, 2:9].write_csv(tables / name)
        examples = [examples_of(case._replace(with_network=False)) for case in cases_of(tables / name)]
        (kept / name).write_bytes(pickle.dumps(examples))
        cases += examples
    assert not cases[0].wrong.any() and sum(case.wrong.sum() for case in cases) > 50
    rebuild([tables], tmp_path / "weights", kept, processes=1, steps=200)
    assert "from 2 tables" in capsys.readouterr().out
    written = (tmp_path / "weights").read_bytes()
    rebuild([tables], tmp_path / "weights", kept, score_only=True, processes=1)
    assert "On 1 tables" in capsys.readouterr().out and (tmp_path / "weights").read_bytes() == written
    judge = JudgeWeights.load(tmp_path / "weights")
    bands = reliability(judge, cases).filter(about="wrong")
    assert bands["observed"][0] < 0.1 and bands["observed"][-1] > 0.9
    assert not {*judge.names} - {*shipped().names}, "the measurements have changed: rebuild the judge"
    assert detection(shipped(), cases)["AVPR"] > detection(judge, cases[:8])["AVPR"]


@pytest.mark.parametrize("seed", range(12))
def test_damage_leaves_the_shape_and_most_cells(seed):
    truth = orders(120, seed).cast(str)
    dirty = damage(truth, infer_columns(truth, truth.columns, ["text"] * truth.width), np.random.default_rng(seed))
    assert dirty.schema == truth.schema and (dirty.fill_null("") != truth.fill_null("")).to_numpy().mean() < 0.6
