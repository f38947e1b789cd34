import json

import numpy as np
import polars as pl
import pytest
from PIL import Image
from typer.testing import CliRunner

import unsmudge
from unsmudge.cli import app
from unsmudge.errors import UnsmudgeError
from unsmudge.lab.image_corruption import Stamp, stamp_at_random
from unsmudge.lab.image_demo import landscapes


def test_the_command_cleans_jpegs_and_its_model_serves_python(tmp_path):
    rng = np.random.default_rng(0)
    clean, patch = landscapes(80, 40, rng), np.pad(np.full((10, 20), 0.5), ((15, 15), (10, 10)))
    damage, source, output = stamp_at_random(clean, [Stamp(patch, 1)], 0.4, rng), tmp_path / "in", tmp_path / "out"
    source.mkdir()
    for row, image in enumerate(damage.dirty):
        Image.fromarray(image).save(source / f"{row:02}.jpg", quality=90)
    labels = [f"{row:02}.jpg,{label}" for row, label in damage.trusted(3, rng).items()]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label", *labels]))
    arguments = ["clean", source, "-o", output, "--trusted", tmp_path / "labels.csv", "--set", "width=16"]
    run = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    assert "32 findings in 40.0% of images" in run.stdout
    assert json.loads((output / "summary.json").read_text())["applied"] == 32
    for row, name in pl.read_csv(output / "findings.csv")["row", "saved_as"].iter_rows():
        assert name == f"{row:02}.jpg"
        before, after = damage.dirty[row].astype(int), np.array(Image.open(output / "cleaned" / name), int)
        assert np.abs(after - clean[row])[patch > 0].sum() < np.abs(before - clean[row])[patch > 0].sum() / 3

    cleaner = unsmudge.load(output)
    assert sorted(cleaner.clean(list(damage.dirty)).findings["row"]) == np.flatnonzero(damage.error == 0).tolist()
    assert cleaner.embed(source).shape == (80, 16)
    with pytest.raises(UnsmudgeError, match="The saved model is for images"):
        cleaner.clean(np.zeros((60, 3)))
    with pytest.raises(UnsmudgeError, match="would overlap the input"):
        cleaner.clean(source, output=source / "results")


def test_options_for_tables_are_refused():
    with pytest.raises(UnsmudgeError, match="Images take no rules"):
        unsmudge.clean(np.zeros((20, 8, 8)), rules=["a -> b"])
