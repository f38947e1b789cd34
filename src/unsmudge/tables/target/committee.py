"""Classifiers of several kinds that each judge a row without having seen its label, and one verdict from them all.

The verdict is fitted as a model of noisy labels: the true class follows the members' weighted votes, and a share of
the labels were then changed to another at random. That gives the share, and each label's chance of being one of them.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit, softmax
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler

from unsmudge.progress import track

FOLDS = 5
BOOSTED_CLASSES = 8
"""Boosting grows a tree for each class, so beyond this many it is left out."""
LEAST_VOTE = 0.003
USUAL_NOISE = 0.02
"""Where no row is plain to classify, the data can't show the share of wrong labels, and it stays near this."""


@dataclass(frozen=True)
class Committee:
    spread: Any
    """From cells to the inputs of the members that need them filled in and on one scale."""
    members: list[Any]
    parameters: np.ndarray

    @classmethod
    def fit(cls, cells: np.ndarray, is_category: np.ndarray, labels: np.ndarray, seed: int) -> tuple[Self, np.ndarray]:
        """With the chances of each class for these rows. Each class must have at least `FOLDS` of the `labels`."""
        classes, seed = labels.max() + 1, seed % 2**32
        numbers = make_pipeline(
            QuantileTransformer(n_quantiles=min(200, len(cells)), subsample=None),
            SimpleImputer(add_indicator=True, keep_empty_features=True),
            StandardScaler(),
        )
        names = OneHotEncoder(
            handle_unknown="ignore", sparse_output=False, max_categories=max(600 // len(is_category), 8)
        )
        spread = make_column_transformer((numbers, ~is_category), (names, is_category))
        folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(cells, labels))
        members, votes = [], []
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.simplefilter("ignore", RuntimeWarning)  # of a column that is blank in this sample
            inputs = spread.fit_transform(cells).astype(np.float32)
            for member in track(untrained := _members(len(cells), classes, seed), "Ranking the labels", len(untrained)):
                if getattr(member, "oob_score", False):
                    vote = np.nan_to_num(member.fit(inputs, labels).oob_decision_function_)
                else:
                    vote = np.zeros((len(labels), classes))
                    for seen, unseen in folds:
                        member = clone(member).fit(inputs[seen], labels[seen])
                        vote[unseen] = member.predict_proba(inputs[unseen])
                members.append(member)
                votes.append(np.log(vote + LEAST_VOTE))
        committee = cls(spread, members, _weighed(np.array(votes), labels))
        return committee, _chances(committee.parameters, np.array(votes))

    def chances(self, cells: np.ndarray) -> np.ndarray:
        """Of each class, for rows that it didn't learn from."""
        inputs = self.spread.transform(cells).astype(np.float32)
        return _chances(self.parameters, np.log([member.predict_proba(inputs) + LEAST_VOTE for member in self.members]))

    def doubt(self, chances: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The chance that each label is wrong."""
        right, wrong = _accounts(self.parameters, chances, labels)
        return wrong / (right + wrong)


def _members(rows: int, classes: int, seed: int) -> list[Any]:
    boosted = HistGradientBoostingClassifier(
        learning_rate=0.08,
        max_iter=250,
        max_leaf_nodes=15,
        min_samples_leaf=min(30, max(rows // 30, 2)),
        l2_regularization=5,
        max_features=0.4,
        early_stopping=rows >= 100 * classes,
        n_iter_no_change=12,
        random_state=seed,
    )
    forest = ExtraTreesClassifier(
        200,
        min_samples_leaf=2,
        max_features=0.3,
        bootstrap=True,
        max_samples=min(rows, 15_000),
        oob_score=True,
        random_state=seed,
    )
    network = MLPClassifier(
        (min(32 * classes, 256),),
        alpha=0.6 / classes**1.5,
        batch_size=min(256, rows // 2),
        learning_rate_init=0.005,
        max_iter=int(np.clip(300_000 / rows, 12, 60)),
        random_state=seed,
    )
    return [forest, network, LogisticRegression(C=0.3), *[boosted] * bool(classes <= BOOSTED_CLASSES)]


def _chances(parameters: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The parameters are the log odds of a wrong label, a weight for each member, and a bias for each class."""
    return softmax(np.tensordot(parameters[1 : 1 + len(votes)], votes, 1) + parameters[1 + len(votes) :], 1)


def _accounts(parameters: np.ndarray, chances: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance of meeting each label as the true one, and as a wrong one."""
    noise, own = expit(parameters[0]), chances[np.arange(len(labels)), labels]
    return (1 - noise) * own, noise * (1 - own) / (chances.shape[1] - 1)


def _weighed(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members, _, classes = votes.shape
    start = np.array([logit(USUAL_NOISE), *[1.2 / members] * members, *[0] * classes])
    firmness, chosen = np.array([1, *[8] * members, *[1] * classes]), np.eye(classes)[labels]

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        chances = _chances(parameters, votes)
        right, wrong = _accounts(parameters, chances, labels)
        noise, own, both = expit(parameters[0]), (chances * chosen).sum(1), right + wrong
        pull = ((1 - noise - noise / (classes - 1)) * own / both)[:, None] * (chosen - chances)
        slopes = [(wrong / both - noise).sum(), *np.tensordot(votes, pull), *pull.sum(0)]
        off = parameters - start
        return (firmness * off**2).sum() / 2 - np.log(both).sum(), firmness * off - slopes

    bounds = [(-9, logit(0.4)), *[(0, 5)] * members, *[(None, None)] * classes]
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
