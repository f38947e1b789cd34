"""The default image model's settings. It finds recurring marks and scattered noise, and repairs only their pixels."""

from dataclasses import dataclass
from typing import Any

from unsmudge.errors import UnsmudgeError
from unsmudge.models.core.imagery import FittedImageModel, ImageSample


@dataclass(frozen=True)
class MarkModel:
    steps: int = 1600
    """At most; for the network that fills in opaque marks."""
    width: int = 256
    learning_rate: float = 4e-3
    most_images: int = 16_000
    """The most that it learns from."""
    speckle: bool = True
    """Whether to look for scattered noise."""

    def __post_init__(self) -> None:
        if self.width < 1:
            raise UnsmudgeError(f"Setting width cannot be {self.width}. Give a value above 0.")

    def fit(self, sample: ImageSample, seed: int) -> FittedImageModel:
        # Stacks need JAX, which is slow to import, and photographs don't.
        from unsmudge.models.marks.stacks import fit_marks

        return fit_marks(self, sample, seed)

    def restore(self, state: dict[str, Any]) -> FittedImageModel:
        from unsmudge.models.marks.stacks import MARKS

        return MARKS.load(state)
