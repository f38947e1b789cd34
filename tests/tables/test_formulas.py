import numpy as np
import pytest

from unsmudge.tables import formulas

TEXTS = ["_1 + _2 - _3", "_1 - (_2 - _3)", "_1 * _2 * (1 - _3 / 100)", "(_1 + 2.5) / (_2 * _3)", "4 / _1 - _2 + _3"]


@pytest.mark.parametrize("text", TEXTS)
def test_a_formula_is_worked_out_as_python_would_solved_for_each_member_and_written_back(text):
    values, formula = np.random.default_rng(0).uniform(1, 9, (20, 4)), formulas.parse(text)
    values[:, 0] = eval(text, {f"_{place}": values[:, place] for place in (1, 2, 3)})
    for place in range(4):
        np.testing.assert_allclose(formulas.evaluate(formulas.solved_for(place, formula), values), values[:, place])
    assert formulas.written(formula, ["_0", "_1", "_2", "_3"]) == text


@pytest.mark.parametrize("text", ["_1 ** 2", "abs(_1)", "_1.real", "'a' + _1", "_1 +"])
def test_nothing_but_arithmetic_is_read(text):
    with pytest.raises(SyntaxError):
        formulas.parse(text)
