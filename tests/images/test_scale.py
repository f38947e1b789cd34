import numpy as np
import pytest

from unsmudge.images.scale import Scale


@pytest.mark.parametrize(
    "values",
    [
        np.arange(256, dtype=np.uint8),
        np.arange(0, 65536, 7).astype(np.uint16),
        np.arange(-900, 3000, dtype=np.int16),
        np.array([False, True]),
        np.array([3, 200], np.uint8),
        np.zeros(4, np.uint8),
        np.full(4, 3.0),
    ],
)
def test_values_lie_in_the_unit_range_and_come_back_exactly(values):
    scale = Scale.of(values[None])
    unit = scale.to_unit(values)
    assert ((unit >= 0) & (unit <= 1)).all()
    np.testing.assert_array_equal(scale.to_pixels(unit, values.dtype), values)


def test_twelve_bit_data_fills_the_range():
    assert Scale.of(np.array([[0, 17, 4000]], np.uint16)) == Scale(0, 4095, 1 / 4095)
