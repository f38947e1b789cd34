import numpy as np
import pytest
from PIL import Image

from unsmudge.lab.image_demo import landscapes


@pytest.fixture(scope="session")
def scenes():
    """Sound pictures, of several sizes."""
    rng = np.random.default_rng(0)
    return [Image.fromarray(pixels).resize(rng.integers(80, 121, 2).tolist()) for pixels in landscapes(80, 120, rng)]


@pytest.fixture
def folder(scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "photos").mkdir()
    for at, scene in enumerate(scenes[:40]):
        scene.save(folder / f"{at:02}.jpg", quality=92)
    return folder
