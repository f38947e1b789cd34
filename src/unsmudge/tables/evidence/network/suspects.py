"""Explains an unlikely number, where it can, as a slipped decimal point, sign or unit. That gives the exact value."""

from dataclasses import dataclass

import numpy as np

from unsmudge.columns.number_format import NumberFormat
from unsmudge.columns.quantity import Quantity
from unsmudge.tables.slips import SLIPS

FAMILIES = ("noise", "decimal point", "sign", "unit")
PRIOR = np.array([3.0, 0.8, 0.25, 0.1])
"""How many errors of each family a table is credited with before any is seen."""
HOTTEST = 600
"""Beyond this, a column is not taken for temperatures."""
_FAMILY = np.array([0, *(FAMILIES.index(slip.family) for slip in SLIPS)])


@dataclass(frozen=True)
class Unlikely:
    """Some cells of one column, with what rows like theirs hold."""

    column: Quantity
    values: np.ndarray
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def accounts(self) -> tuple[np.ndarray, np.ndarray]:
        """For noise and then each slip: the true value, and the likelihood of what was written."""
        column, written = self.column, self.values[:, None].clip(-1e300, 1e300)
        factors, offsets = (np.array([slip[at] for slip in SLIPS]) for at in (2, 3))
        with np.errstate(over="ignore", invalid="ignore"):
            exact = (written - offsets) / factors
            rounded = _FAMILY[1:] == FAMILIES.index("unit")
            true = column.snap(exact)
            # A slipped point keeps every digit. A converted value was rounded again, so any digits fit.
            same_digits = np.isclose(true, exact, rtol=1e-9, atol=column.step * (column.off_step > 0.5))
            fits = np.where(rounded, 1 / np.abs(factors), same_digits & (true != written))
            fits *= ~rounded | (not column.levels and not _holds_years(column))
            fits *= (offsets == 0) | (np.abs(true) < HOTTEST)
            centre = self.estimate[:, None]
            # Some factor or other brings any number into a wide range, so only a narrow one points to a unit.
            fits *= ~rounded | ((self.high - self.low)[:, None] < 0.6 * np.abs(centre))
            reach = np.where(true > centre, self.high[:, None] - centre, centre - self.low[:, None])
            width = (self.high - self.low)[:, None] / 4 + column.step
            density = 0.375 / width * (1 + ((true - centre) / (np.abs(reach) / 2 + width / 4)) ** 2 / 4) ** -2.5
            scale = column.high - column.low + column.step
            noise = 1 / (np.pi * scale * (1 + ((written - column.middle) / scale) ** 2))
            noise = noise * np.where(column.on_step(written), 1, column.off_step) + 1e-300
        usable = isinstance(column.format, NumberFormat) & ~column.detached(true)
        likelihood = np.nan_to_num(np.column_stack([noise, fits * density * usable])) / np.bincount(_FAMILY)[_FAMILY]
        return np.column_stack([self.estimate, true]), likelihood

    def explain(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's likeliest true value, and its account: 0 for noise, else one more than its place in `SLIPS`."""
        true, likelihood = self.accounts()
        best = (likelihood * shares[_FAMILY]).argmax(1)
        return true[np.arange(len(best)), best], best


def _holds_years(column: Quantity) -> bool:
    return column.step == 1 and 1500 < column.middle <= column.high < 2200


def learn_shares(suspects: list[Unlikely]) -> np.ndarray:
    """Each family's share of a table's wrong numbers."""
    likelihood = np.concatenate([np.empty((0, len(_FAMILY))), *(part.accounts()[1] for part in suspects)])
    shares = PRIOR / PRIOR.sum()
    for _ in range(10):
        weighed = likelihood * shares[_FAMILY]
        counts = np.bincount(_FAMILY, (weighed / weighed.sum(1, keepdims=True)).sum(0)) + PRIOR
        shares = counts / counts.sum()
    return shares
