"""Judges each cell with itself hidden, so that it can't vouch for itself, and finds its replacement."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit, softmax

from unsmudge.models.core.batches import padded_chunks
from unsmudge.models.core.blame import share_blame
from unsmudge.models.core.layers import Weights
from unsmudge.models.core.tabular import WORTH_A_LOOK, Verdict
from unsmudge.models.masked import network
from unsmudge.models.masked.cells import Encoded, NumberScale, encode
from unsmudge.models.masked.distributions import COMPONENTS, LOG_SCALE_RANGE
from unsmudge.models.masked.error_rates import ErrorRates
from unsmudge.models.masked.neighbours import Neighbours
from unsmudge.models.masked.predictor import Predictor
from unsmudge.models.masked.warp import Warp
from unsmudge.schema import Schema, each

MOST_SUSPECTS = 5
SUSPECT_ODDS = 0.25
CLOSER_LOOK = 0.04
"""Rows that the first look gives a higher score than this are judged cell by cell."""
CELLS_AT_ONCE = 100_000
LEAST_ROWS_AT_ONCE = 128
DRAWS = logit((np.arange(16) + 0.5) / 16)


def evidence_ratio(log_noise: np.ndarray, log_clean: np.ndarray, known: np.ndarray, numbers: int) -> np.ndarray:
    """How much likelier each cell is as an error than as a clean value; 1 where that is not known."""
    ratios = np.exp((log_noise - log_clean).clip(-30, 30))
    # A category is wrong only if the true one is another. The first `numbers` columns aren't categories.
    ratios[:, numbers:] *= -np.expm1(log_clean[:, numbers:].clip(max=-1e-7))
    return np.where(known, ratios, 1)


class _Round(NamedTuple):
    """One suspect hidden in each of some rows."""

    rows: np.ndarray
    suspects: np.ndarray
    rivals: np.ndarray
    """How much evidence against each cell went with the suspect."""
    outputs: np.ndarray
    """The cells' distributions while the suspect was visible."""


@dataclass(frozen=True)
class FittedMaskedVAE:
    sizes: np.ndarray
    order: np.ndarray
    """The caller's columns in the network's order, which all other fields follow."""
    weights: Weights
    scales: list[NumberScale]
    rates: ErrorRates
    neighbours: Neighbours | None = None
    groups: np.ndarray | None = None
    """Each column's group for the first look, if the model takes one."""

    def judge(self, cells: np.ndarray, wanted: np.ndarray | None = None) -> Verdict:
        cells, back = cells.take(self.order, 1), np.argsort(self.order)
        wanted = np.full(cells.shape, False) if wanted is None else wanted.take(self.order, 1)
        encoded, rows = encode(cells, self.sizes, self.scales), np.arange(len(cells))
        verdict = Verdict.blank(np.zeros(cells.shape), np.zeros(len(cells)))
        if (first_look := self._each_group_hidden) is not None:
            for some in self._in_turn(rows):
                ratios = self._weigh(encoded, some, encoded.present[some], first_look)[0]
                verdict.probability[some] = self.rates.probability(ratios) * encoded.present[some]
                verdict.row_score[some] = self.rates.row_score(ratios)
            rows = np.flatnonzero(wanted.any(1) | (verdict.row_score > CLOSER_LOOK))
        for some in self._in_turn(rows):
            closer = self._judge_closely(Encoded(*(part[some] for part in encoded)), cells[some], wanted[some])
            for whole, part in zip(vars(verdict).values(), vars(closer).values(), strict=True):
                whole[some] = part
        return Verdict(*(array.take(back, 1) if array.ndim == 2 else array for array in vars(verdict).values()))

    def embed(self, cells: np.ndarray) -> np.ndarray:
        """The latent mean, with the cells that look wrong hidden."""
        encoded = encode(cells[:, self.order], self.sizes, self.scales)
        visible = encoded.present & (self.judge(cells).probability[:, self.order] < 0.5)
        inputs = (
            self._wiring.inputs(*chunks) for chunks in padded_chunks(LEAST_ROWS_AT_ONCE, encoded.features, visible)
        )
        means = [network.posterior(self.weights, network.encode(self.weights, some))[0].T for some in inputs]
        return np.concatenate(means)[: len(cells)]

    def predict_categories(self, cells: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each row, in the network's order, the chance of each category in one of its columns."""
        encoded = encode(cells, self.sizes, self.scales)
        outputs = self._weigh(encoded, np.arange(len(cells)), encoded.present)[1]
        chances = np.zeros((len(cells), self.sizes.max()))
        for column in np.unique(columns):
            own = outputs[columns == column, self._wiring.outputs_of(column)]
            chances[columns == column, : self.sizes[column]] = softmax(own, -1)
        return chances

    def state(self) -> dict[str, Any]:
        return FITTED.dump(self)

    @cached_property
    def _wiring(self) -> network.Wiring:
        return network.Wiring(self.sizes)

    @cached_property
    def _each_hidden(self) -> Predictor:
        return Predictor(self._wiring, self.weights, np.arange(len(self.sizes)))

    @cached_property
    def _each_group_hidden(self) -> Predictor | None:
        return None if self.groups is None else Predictor(self._wiring, self.weights, self.groups)

    def _in_turn(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Few enough at a time to bound the memory, and a number that the predictors need not pad."""
        count = 2 ** int(np.log2(max(CELLS_AT_ONCE / len(self.order), LEAST_ROWS_AT_ONCE)))
        return (rows[at : at + count] for at in range(0, len(rows), count))

    def _weigh(
        self, encoded: Encoded, rows: np.ndarray, visible: np.ndarray, predictor: Predictor | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The evidence against each cell of `rows`, and its distribution, given the other `visible` cells."""
        log_clean, outputs = (predictor or self._each_hidden)(encoded.features[rows], visible)
        log_clean = log_clean.astype(float, order="C")
        return evidence_ratio(encoded.log_noise[rows], log_clean, encoded.present[rows], len(self.scales)), outputs

    def _judge_closely(self, encoded: Encoded, cells: np.ndarray, wanted: np.ndarray) -> Verdict:
        rows, visible, rounds = np.arange(len(cells)), encoded.present.copy(), []
        ratios, outputs = self._weigh(encoded, rows, visible)
        # Hide each row's worst suspect and look again, so that one wrong cell doesn't incriminate its neighbours.
        for _ in range(MOST_SUSPECTS):
            odds = self.rates.prior_odds(ratios[rows]) * ratios[rows] * visible[rows]
            is_suspect = odds.max(1) > SUSPECT_ODDS
            rows, suspects = rows[is_suspect], odds[is_suspect].argmax(1)
            if not len(rows):
                break
            visible[rows, suspects] = False
            without, fresh = self._weigh(encoded, rows, visible[rows])
            rivals = (ratios[rows] - without).clip(0) / (1 + self.rates.careless_rate * without)
            rounds.append(_Round(rows, suspects, rivals, outputs[rows]))
            ratios[rows], outputs[rows] = without, fresh

        verdict = self._share_blame(encoded, visible, ratios, outputs, rounds)
        wanted = wanted | (verdict.probability >= WORTH_A_LOOK)
        self._replace_numbers(verdict, cells, outputs, wanted)
        self._replace_categories(verdict, cells, outputs, wanted)
        return verdict

    def _share_blame(
        self, encoded: Encoded, visible: np.ndarray, ratios: np.ndarray, outputs: np.ndarray, rounds: list[_Round]
    ) -> Verdict:
        """Where two cells contradict each other, either could be the wrong one: a suspect, or one of its rivals."""
        own = ratios.copy()
        for rows, suspects, rivals, _ in rounds:
            rivals *= visible[rows]
            ratios[rows, suspects] += rivals.sum(1)
        in_error = self.rates.probability(ratios) * encoded.present
        probability, as_rival = share_blame(in_error, own, ratios), np.zeros_like(own)
        for rows, suspects, rivals, rival_outputs in rounds:
            blame = share_blame(in_error[rows, suspects, None], rivals, ratios[rows, suspects, None])
            as_rival[rows] += blame
            likelier = (blame > probability[rows])[:, self._wiring.output_owners]
            outputs[rows] = np.where(likelier, rival_outputs, outputs[rows])
        return Verdict.blank(probability + (1 - probability) * as_rival.clip(0, 1), self.rates.row_score(ratios))

    def _replace_numbers(self, verdict: Verdict, cells: np.ndarray, outputs: np.ndarray, wanted: np.ndarray) -> None:
        for column, scale in enumerate(self.scales):
            if not len(rows := np.flatnonzero(wanted[:, column])):
                continue
            own = outputs[rows, self._wiring.outputs_of(column), None]
            logits, means, log_scales = np.split(own.astype(float), 3, axis=1)
            places = means + np.exp(log_scales.clip(*LOG_SCALE_RANGE)) * DRAWS
            shape = (len(rows), COMPONENTS * len(DRAWS))
            by_size = np.argsort(places.reshape(shape), 1)
            values = scale.warp.backward(np.take_along_axis(places.reshape(shape), by_size, 1))
            mass = np.take_along_axis(np.repeat(softmax(logits, 1), len(DRAWS), 2).reshape(shape), by_size, 1)
            below = np.cumsum(mass, 1) / len(DRAWS)
            for bound, share in ((verdict.low, 0.05), (verdict.high, 0.95)):
                bound[rows, column] = values[np.arange(len(rows)), (below < share).sum(1)]
            # A wrong number still says a little about the true one, which is more often near it than far.
            gap = scale.warp.standardise(values) - scale.warp.standardise(cells[rows, column, None])
            mass *= (1 + np.nan_to_num(gap / 10) ** 2) ** -2.5
            mean = (values * (mass / mass.sum(1, keepdims=True))).sum(1)
            verdict.estimate[rows, column] = mean.clip(verdict.low[rows, column], verdict.high[rows, column])

    def _replace_categories(self, verdict: Verdict, cells: np.ndarray, outputs: np.ndarray, wanted: np.ndarray) -> None:
        rows = np.flatnonzero(wanted[:, len(self.scales) :].any(1))
        if not len(rows):
            return
        believed = np.where(verdict.probability[rows] < 0.5, cells[rows], np.nan)
        nearest = self.neighbours.nearest(believed) if self.neighbours else None
        for column in range(len(self.scales), len(self.sizes)):
            chances = softmax(outputs[rows, self._wiring.outputs_of(column)], -1)
            if nearest:
                chances = nearest.refine(column, chances)
            others = np.arange(self.sizes[column]) != cells[rows, column, None]
            verdict.estimate[rows, column] = (chances * others).argmax(1)


_SCALE = Schema(NumberScale, "warp span noise_shares", warp=Schema(Warp, "knots scores centre deviation step"))
FITTED = Schema(
    FittedMaskedVAE,
    "sizes order weights scales rates neighbours groups",
    scales=each(_SCALE),
    rates=Schema(ErrorRates, "careless_share careful_rate careless_rate"),
    neighbours=Schema(Neighbours, "rows centres spreads reach softness"),
)
