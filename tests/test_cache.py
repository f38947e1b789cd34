import numpy as np
import pytest

from unsmudge import cache


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    cache.folder.cache_clear()
    yield tmp_path / "cache"
    cache.folder.cache_clear()


def remembered(recipe, value, size=3):
    return cache.remembered(recipe, lambda: {"a": np.full(size, value)})["a"][0]


def test_each_recipe_is_made_once_in_a_private_folder(place):
    assert [remembered("one", 1), remembered("one", 2), remembered("two", 3)] == [1, 1, 3]
    assert place.stat().st_mode & 0o777 == 0o700


def test_a_damaged_file_is_made_again(place):
    remembered("one", 1)
    next(place.iterdir()).write_bytes(b"cut off")
    assert [remembered("one", 2), remembered("one", 3)] == [2, 2]


def test_a_folder_that_others_can_write_to_is_not_used(place):
    place.mkdir()
    place.chmod(0o777)
    assert [remembered("one", 1), remembered("one", 2)] == [1, 2] and not any(place.iterdir())


def test_a_run_needs_no_folder(place):
    place.write_text("a file in its place")
    assert remembered("one", 1) == 1


def test_the_folder_is_bounded(place, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 20_000)
    for recipe in range(9):
        remembered(str(recipe), recipe, size=1_000)
    assert 8_000 < sum(path.stat().st_size for path in place.iterdir()) <= 20_000
