"""How a mark keeps its place in pictures of different sizes."""

from dataclasses import dataclass, replace

import numpy as np

from unsmudge.models.marks.photographs.picture import Box, Size

RULES = ("pixels", "width", "height", "shorter side", "longer side", "width and height")
"""What a mark's size is measured in."""
ALIKE = 0.025
"""Rules whose errors in a mark's size differ by less than this share can't be told apart."""
_PLACES = (
    ("top left corner", "top edge", "top right corner"),
    ("left edge", "centre", "right edge"),
    ("bottom left corner", "bottom edge", "bottom right corner"),
)


def unit(rule: str, size: Size) -> np.ndarray:
    """The pixels in a unit, downwards and across."""
    lengths = (1, size[1], size[0], min(size), max(size), size)
    return np.broadcast_to(np.asarray(lengths[RULES.index(rule)], float), 2)


@dataclass(frozen=True)
class Frame:
    """A grid of cells that lies on any picture."""

    rule: str
    anchor: np.ndarray
    """The point of the picture that it hangs from: 0, 0.5 or 1, downwards and across."""
    corner: np.ndarray
    """From the anchor to its top left corner, in units."""
    cell: np.ndarray
    """In units."""
    shape: Size
    inset: float = 0
    """In pixels, from the picture's sides to the anchor. A mark that scales often has a margin that doesn't."""

    @property
    def is_rigid(self) -> bool:
        return self.rule == "pixels"

    @property
    def is_native(self) -> bool:
        """Whether its cells are the pictures' own pixels."""
        return self.is_rigid and bool(self.cell[0] == 1)

    def box(self, size: Size) -> Box:
        pixels, origin = unit(self.rule, size), self.anchor * size + (1 - 2 * self.anchor) * self.inset
        corner = np.floor(origin) + self.corner if self.is_rigid else origin + self.corner * pixels
        return Box(*corner.tolist(), *(self.cell * pixels * self.shape).tolist())

    def part(self, window: Box) -> "Frame":
        """The frame of some of its cells, or of cells beyond it."""
        corner = self.corner + self.cell * window[:2]
        return replace(self, corner=corner, shape=(round(window.height), round(window.width)))

    def widened(self, cells: int) -> "Frame":
        return self.part(Box(-cells, -cells, self.shape[0] + 2 * cells, self.shape[1] + 2 * cells))

    def with_cell(self, cell: np.ndarray) -> "Frame":
        height, width = np.ceil(self.cell * self.shape / cell - 1e-6).astype(int).tolist()
        return replace(self, cell=cell, shape=(height, width))

    def hung_nearby(self, size: Size, free: np.ndarray) -> "Frame":
        """Along the `free` axes, on which any anchor fits the pictures seen, it hangs from the nearest."""
        box, pixels = self.box(size), unit(self.rule, size)
        anchor = np.where(free, (np.add(box[:2], np.divide(box[2:], 2)) / size * 3 // 1).clip(0, 2) / 2, self.anchor)
        moved = replace(self, anchor=anchor)
        return replace(moved, corner=self.corner + np.subtract(box[:2], moved.box(size)[:2]) / pixels)

    def fitted(self, boxes: np.ndarray, sizes: list[Size]) -> list["Frame"]:
        """Frames through the `boxes` of some carriers: the best, and one for each other way of scaling that fits."""
        frames, misfits = [], []
        for rule in RULES[1:]:
            units = np.array([unit(rule, size) for size in sizes])
            extents = boxes[:, 2:] / units
            corners = (boxes[:, :2] - np.multiply.outer((0, 0.5, 1), sizes)) / units
            away = np.abs(corners + np.multiply.outer((0, 0.5, 1), extents)).mean(1)
            nearest = (corners.std(1) + 0.003 * away).argmin(0)
            corner, cell = np.median(corners, axis=1)[nearest, (0, 1)], np.median(extents, axis=0) / self.shape
            frames.append(Frame(rule, nearest / 2, corner, cell, self.shape))
            misfits.append(np.log(extents).std(0).max() + 1e-4 * (rule != self.rule))
        return [frames[at] for at in np.argsort(misfits) if misfits[at] < min(misfits) + ALIKE]

    def __str__(self) -> str:
        place = _PLACES[int(2 * self.anchor[0])][int(2 * self.anchor[1])]
        return f"by the {place}" + ("" if self.is_rigid else f", scaled to the picture's {self.rule}")
