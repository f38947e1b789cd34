import numpy as np
import pytest

import unsmudge
from unsmudge.lab.image_corruption import Stamp, salt_and_pepper, stamp
from unsmudge.lab.image_demo import landscapes

QUICK = {"steps": 30, "width": 8}
ROWS, COLUMNS = np.indices((16, 16))
BOX = Stamp(1.0 * ((abs(ROWS - 12) < 2) & (abs(COLUMNS - 4) < 3)), 0)
VEIL = Stamp(0.5 * ((abs(ROWS - 4) < 3) & (abs(COLUMNS - 9) < 4)), 1)
KIND = np.arange(240) % 6 - 4
"""0 has the box, 1 the veil, and the rest neither."""


def changed(before, result):
    return (result.cleaned != before).reshape(len(before), -1).any(1)


@pytest.fixture(scope="module")
def marked():
    dirty = stamp(landscapes(240, 16, np.random.default_rng(0)), [BOX, VEIL], KIND.clip(-1)).dirty
    return dirty, unsmudge.clean(dirty, settings=QUICK)


def test_sure_takes_off_the_overlay_and_reports_the_opaque_mark(marked):
    dirty, result = marked
    assert np.array_equal(changed(dirty, result), KIND == 1)
    held = result.findings.filter(applied=False)
    assert held["row"].sort().to_list() == np.flatnonzero(KIND == 0).tolist()
    assert held["change", "estimate"].unique().rows() == [("fill", True)] and "label" in held["held_back"][0]
    assert np.array_equal(result.cleaner.clean(dirty, repair="tidy").cleaned, result.cleaned)
    assert np.array_equal(changed(dirty, result.cleaner.clean(dirty, repair="likely")), KIND >= 0)


def test_a_decision_or_a_label_confirms_the_opaque_mark(marked, tmp_path):
    dirty, result = marked
    assert np.array_equal(changed(dirty, result.apply(result.findings.with_columns(applied=True))), KIND >= 0)
    unsmudge.clean(dirty, settings=QUICK, trusted={0: "clean", 4: "dirty"}).cleaner.save(tmp_path / "model")
    assert np.array_equal(changed(dirty, unsmudge.load(tmp_path / "model").clean(dirty)), KIND >= 0)


def test_an_image_with_both_loses_only_the_overlay(marked):
    both = stamp(marked[0][KIND == 0], [VEIL], np.zeros(40)).dirty
    moved = (marked[1].cleaner.clean(both).cleaned != both).any((0, 3))
    assert moved[VEIL.opacity > 0].all() and not moved[BOX.opacity > 0].any()


@pytest.mark.parametrize("grain", [0, 4])
def test_grey_ink_on_blank_paper_is_no_overlay(grain):
    rng = np.random.default_rng(0)
    forms = np.full((240, 16, 16), 235.0)
    forms[:, 10:] -= 200 * (rng.random((240, 6, 16)) < 0.3)
    forms[KIND >= 0, 2:7, 3:8] = 140
    forms = (forms + grain * rng.normal(size=forms.shape)).clip(0, 255).astype(np.uint8)
    assert not changed(forms, unsmudge.clean(forms, settings=QUICK)).any()


def test_noise_waits_for_a_label():
    noisy = salt_and_pepper(landscapes(240, 16, np.random.default_rng(0)), 0.3, 0.05, np.random.default_rng(1))
    assert not changed(noisy.dirty, unsmudge.clean(noisy.dirty, settings=QUICK)).any()
    labelled = unsmudge.clean(noisy.dirty, settings=QUICK, trusted=noisy.trusted(2, np.random.default_rng(0)))
    assert changed(noisy.dirty, labelled)[noisy.error >= 0].mean() > 0.9
