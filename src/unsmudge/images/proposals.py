"""Which images are most worth a label."""

import numpy as np

EXAMPLES_OF_A_PATTERN = 3


def choose(
    count: int, probability: np.ndarray, doubts: np.ndarray, codes: np.ndarray, misfit: np.ndarray, known: np.ndarray
) -> list[int]:
    """Positions of up to `count` images that are uncertain, and unlike each other and the `known` ones.

    `doubts` is (images, patterns), for the patterns that only labels can settle. `misfit` is how odd each image is.
    """
    codes = (codes - codes.mean(0)) / (codes.std(0) + 1e-9)
    distance = np.full(len(codes), 4.0 * codes.shape[1])
    chosen: list[int] = []

    def note(position: int) -> None:
        np.minimum(distance, np.square(codes - codes[position]).sum(1), out=distance)
        distance[position] = -1

    def take(worth: np.ndarray) -> None:
        value = np.where(distance < 0, 0, worth * np.sqrt(np.abs(distance) + 1e-3))
        if len(chosen) < count and value.max() > 0:
            chosen.append(int(value.argmax()))
            note(chosen[-1])

    for position in np.flatnonzero(known).tolist():
        note(position)
    oddness = (misfit.argsort().argsort() + 1) / len(misfit)
    if not known.any():
        # Labels are only of use if there are both kinds.
        take((1 - probability) * (oddness < 0.5))
        take(probability * (probability >= 0.5))
    for pattern in doubts.T[: count // (2 * EXAMPLES_OF_A_PATTERN)]:
        for _ in range(EXAMPLES_OF_A_PATTERN):
            take((pattern > 0.9) * (1 - probability))
    # In turn: images that the model is unsure of, and odd ones that it lets pass, which may carry an unknown mark.
    worths = 4 * probability * (1 - probability), (1 - probability) * oddness**8
    for turn in range(count):
        take(worths[turn % 2] + 1e-3 * worths[1] + 1e-9)
    return chosen
