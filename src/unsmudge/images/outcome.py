"""A set of images, judged. Only a few numbers an image are held; pixels are read again when they are asked for."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from scipy import ndimage
from scipy.special import expit, logsumexp

from unsmudge.files.images import sets as image_files
from unsmudge.files.images.formats import differing, positions
from unsmudge.files.images.pixels import ANY_SIZE
from unsmudge.files.images.recognising import printable
from unsmudge.files.images.sets import ImageSet, Repairs
from unsmudge.findings import DECIDED_CAUSE, FINDING_PROBABILITY, STATE, Findings, Repair
from unsmudge.images import policy, proposals
from unsmudge.images.identity import name_of
from unsmudge.images.reading import CERTAIN, RUN_VALUES, Reader, runs
from unsmudge.models.core.imagery import Cause
from unsmudge.models.core.side_by_side import Result
from unsmudge.progress import track

OUTPUT_NAMES = (*image_files.OUTPUT_NAMES, "marks")
CONCEIVABLE = 0.02
NO_REPAIR = "no repair is known"
MARK_DROPPED = "the model no longer finds the damage, as when its mark is dropped for clean labels"
UNCONFIRMED = "Left as it is, since it may be part of the picture"
PROPOSED = 12
MOST_REMEMBERED = 24
MOST_CONSIDERED = 10_000
"""Labels are proposed from among this many images."""
_AROUND = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32)[None, :, :, None] / 4


class ImageOutcome:
    def __init__(self, reader: Reader, images: ImageSet, repair: Repair, model_name: str) -> None:
        self._reader, self.images, self._repair, self._model_name = reader, images, repair, model_name
        self._causes = reader.fitted.causes
        self._rows = np.arange(images.count)
        self._remembered: dict[bytes, tuple[tuple[np.ndarray, ...], np.ndarray]] = {}
        judged = self._each(lambda run: reader.judge(images.read(run)), self._rows, "Checking")
        self._odds, self._labels = map(np.concatenate, zip(*judged, strict=True))
        self._usable = images.usable(self._rows)
        self._odds[~self._usable], self._labels[~self._usable] = -np.inf, -1
        self._chances = expit(self._odds)
        self._least = policy.least_probability(repair)
        self._rulings = {cause.name: policy.ruling_on(cause, repair, reader.confirmed) for cause in self._causes}
        self._acted_on = self._chances * np.array([not one.held_back for one in self._rulings.values()], bool)
        self._applied = (self._acted_on >= self._least).any(1)
        self._repairable = (self._chances >= CONCEIVABLE).any(1)

    @cached_property
    def row_score(self) -> np.ndarray:
        """The log odds that each image is damaged."""
        unexplained = np.where(self._labels == 1, CERTAIN, -2 * CERTAIN)
        return logsumexp(np.column_stack([self._odds, unexplained]), axis=1)

    @cached_property
    def findings(self) -> pl.DataFrame:
        """One line an image: `row`, `file` for a folder, `mark`, `probability`, `reason`, `applied` and more."""
        rows = np.flatnonzero(expit(self.row_score) >= FINDING_PROBABILITY)
        rows = rows[np.argsort(-self.row_score[rows], kind="stable")]
        causes = [self._causes_of(row) for row in rows.tolist()]
        rulings = [self._ruling(row, each) for row, each in zip(rows.tolist(), causes, strict=True)]
        unexplained = "is labelled dirty, but no mark that recurs can be made out in it"
        table = pl.DataFrame(
            {
                "row": rows,
                "mark": [", ".join(cause.name for cause in each) or "unknown" for each in causes],
                "probability": expit(self.row_score[rows]),
                "reason": ["; ".join(cause.reason for cause in each) or unexplained for each in causes],
                "applied": self._applied[rows],
            },
            schema_overrides={"mark": pl.String, "reason": pl.String},
        )
        if names := self.images.names:
            table.insert_column(1, pl.Series("file", [printable(names[row]) for row in rows.tolist()], pl.String))
            table = table.with_columns(saved_as="file")
        table = table.hstack(pl.DataFrame(rulings, {"change": pl.String, "held_back": pl.String}, orient="row"))
        return table.with_columns(estimate=pl.col("change").ne("tidy").fill_null(False))

    @cached_property
    def found(self) -> Findings:
        value = pl.col("file") if self.images.names else pl.lit(None, pl.String)
        found = self.findings.lazy().with_columns(cause="mark", why="reason", value=value)
        found = found.with_columns(locked=~self._repairable[self.findings["row"].to_numpy()])
        return Findings.of(found, self.findings.columns, self.summary)

    def settled(self, ledger: pl.LazyFrame) -> pl.LazyFrame:
        """The `ledger` with all that follows from which of its findings are applied."""
        outcome, found = self.repairing(ledger), ledger.collect()
        rows, why = found["row"].to_numpy(), pl.col("held_back")
        found = found.with_columns(applied=outcome._applied[rows], locked=~self._repairable[rows])
        # An image that is listed though it is no finding was accepted under another model.
        lost = pl.when(cause=DECIDED_CAUSE).then(pl.lit(MARK_DROPPED)).otherwise(pl.lit(NO_REPAIR))
        found = found.with_columns(held_back=pl.when(STATE == "locked").then(lost).otherwise(why))
        if self.images.names:
            found = found.with_columns(saved_as="value", file="value")
        return found.lazy()

    def repairing(self, ledger: pl.LazyFrame) -> "ImageOutcome":
        """This outcome with just the applied findings repaired, where some damage is conceivable."""
        chosen, other = np.isin(self._rows, ledger.filter("applied").select("row").collect()["row"]), copy.copy(self)
        accepted, in_part = (
            np.isin(self._rows, ledger.filter(test).select("row").collect()["row"])[:, None]
            for test in (pl.col("decision") == "accepted", pl.col("own_held_back").is_not_null())
        )
        acted_on = np.where(accepted, self._if_accepted(self._rows), np.where(in_part, self._acted_on, self._chances))
        other._acted_on = acted_on * chosen[:, None]
        other._applied = (other._acted_on >= self._least).any(1)
        for stale in ("findings", "found", "summary", "cleaned"):
            vars(other).pop(stale, None)
        return other

    def carriers(self) -> dict[str, np.ndarray]:
        """The rows of the images that show each cause."""
        return {
            cause.name: np.flatnonzero(each)
            for cause, each in zip(self._causes, self._chances.T >= FINDING_PROBABILITY, strict=True)
        }

    def _if_accepted(self, rows: np.ndarray) -> np.ndarray:
        """(rows, causes): what is repaired in an accepted image. That is the likely damage, or else the likeliest."""
        chances = self._chances[rows]
        return chances >= chances.max(1, keepdims=True, initial=0).clip(CONCEIVABLE, FINDING_PROBABILITY)

    @cached_property
    def cleaned(self) -> Any:
        """One array, or a list if sizes differ. A folder's are upright and without alpha; a skipped file is zeros."""
        return self.images.as_given(self._dense(self._cleaned, self._reader.layout.dtype))

    @cached_property
    def suggested(self) -> Any:
        """Each pixel's repair under any damage that is conceivable, and elsewhere the mean of its neighbours."""

        def suggest(run: np.ndarray, pixels: np.ndarray) -> np.ndarray:
            repaired = self._reader.repair(pixels, self._chances[run], CONCEIVABLE)
            scale = self._reader.scale
            around = scale.to_pixels(ndimage.convolve(scale.to_unit(repaired), _AROUND, mode="mirror"), pixels.dtype)
            return np.where((repaired != pixels).any(-1, keepdims=True), repaired, around)

        return self.images.as_given(self._dense(suggest, self._reader.layout.dtype))

    @cached_property
    def cell_probability(self) -> Any:
        def probability(run: np.ndarray, pixels: np.ndarray) -> np.ndarray:
            return self._reader.pixel_probability(pixels, self._chances[run])

        return self.images.as_given(self._dense(probability, "float32"), alpha=0)

    @cached_property
    def codes(self) -> np.ndarray:
        codes = self._describe(self._rows)[0]
        codes[~self._usable] = np.nan
        return codes

    @cached_property
    def marks(self) -> dict[str, Image.Image]:
        """A picture of each mark, by name, in its own colour and opacity."""
        return {cause.name: _picture(_bytes(cause.picture)) for cause in self._causes if cause.picture is not None}

    @cached_property
    def summary(self) -> dict[str, Any]:
        images, flagged = self.images, (self._chances >= FINDING_PROBABILITY).sum(0)
        return {
            "data": "images",
            "model": self._model_name,
            "device": self._reader.device,
            "repair": self._repair,
            "rows": images.count,
            "layout": str(images.layout.sized(ANY_SIZE) if len(images.sizes) > 1 else images.layout),
            "findings": len(self.findings),
            "applied": int(self._applied.sum()),
            "share_of_rows": len(self.findings) / max(1, int(self._usable.sum())),
            "causes": [
                {"name": cause.name, "images": int(count), "reason": cause.reason}
                for cause, count in zip(self._causes, flagged, strict=True)
            ],
            "skipped": [{"image": self.name_of(row), "reason": why} for row, why in sorted(images.skipped.items())],
            "to_label": [self.name_of(row) for row in self._to_label],
            "notes": self._notes(),
        }

    def before_mask_after(self, row: int) -> tuple[Image.Image, Image.Image, Image.Image]:
        """Upright pictures of an image, of the pixels that accepting it changes, and of that repair."""
        self.images.confirm_image(row)
        rows = np.array([row])
        before = self.images.read(rows)
        after = self._repaired(rows, before, self._if_accepted(rows).astype(float))
        first, last = (self.images.shown(row, each[0]) for each in (before, after))
        return self._drawn(first), Image.fromarray(differing(first, last)), self._drawn(last)

    def _drawn(self, pixels: np.ndarray) -> Image.Image:
        scale = self._reader.scale
        strips = np.array_split(pixels, pixels.size // RUN_VALUES + 1)
        if pixels.dtype != np.uint8 or pixels.shape[-1] not in (1, 3) or (scale.low, scale.high) != (0, 255):
            pixels = np.concatenate([_bytes(scale.to_unit(strip), alpha=False) for strip in strips])
        return _picture(pixels)

    def propose_labels(self, count: int) -> list[int]:
        """The rows of up to `count` unlabelled images that are uncertain, and unlike those already labelled."""
        known = self._labels >= 0
        spread = self._rows % -(-len(self._rows) // MOST_CONSIDERED) == 0
        rows = np.flatnonzero(self._usable & (known | spread))
        if not len(rows):
            return []
        codes, misfit, doubts = self._describe(rows)
        return rows[proposals.choose(count, expit(self.row_score[rows]), doubts, codes, misfit, known[rows])].tolist()

    def write(self, folder: Path) -> list[str]:
        """Returns notes on whatever could not be written as the findings say."""
        notes = self.images.write(folder, self._repairs())
        for name, picture in self.marks.items():
            (folder / "marks").mkdir(exist_ok=True)
            picture.save(folder / "marks" / f"{name.replace(' ', '-')}.png")
        return list(map(printable, notes))

    @cached_property
    def _to_label(self) -> list[int]:
        """Without findings or labels, or with a dirty label that nothing explains, the next step is to label."""
        found = (self._chances >= FINDING_PROBABILITY).any(1)
        is_stuck = (~found & (self._labels == 1)).any() or not (self._causes or self._reader.labels)
        return self.propose_labels(PROPOSED) if is_stuck else []

    def _notes(self) -> list[str]:
        images, notes = self.images, []
        if images.skipped:
            listed = "; ".join(f"{self.name_of(row)} {why}" for row, why in sorted(images.skipped.items())[:3])
            more = "; summary.json lists the rest" if len(images.skipped) > 3 else ""
            notes.append(f"Images copied without being checked: {len(images.skipped):,} ({listed}{more}).")
        if images.others:
            notes.append(f"Files copied as they are, because they are hidden or not images: {len(images.others):,}.")
        if self._to_label:
            problem = "No mark found explains some dirty labels" if self._causes else "No recurring mark stands out"
            key, names = "file" if images.names else "row", [str(self.name_of(row)) for row in self._to_label]
            notes.append(
                f"{problem}. If you see one, label these clean or dirty in a CSV file with the columns {key} and "
                f"label, add a few that show it, and pass that as --trusted: {', '.join(names)}."
            )
        if self._repair == "sure" and (unconfirmed := self._unconfirmed()):
            notes.append(
                f"{UNCONFIRMED}: {', '.join(unconfirmed)}. If it is damage, "
                "accept its findings in a review, or label one image that has it dirty with --trusted."
            )
        if self._repair == "sure" and not all(cause.local for cause in self._causes):
            notes.append(f"Model {self._model_name} redraws whole images, which only --repair likely allows.")
        return notes

    def _unconfirmed(self) -> list[str]:
        shown = (self._chances >= FINDING_PROBABILITY).any(0)
        rulings = zip(self._rulings.items(), shown, strict=True)
        return [name for (name, one), is_shown in rulings if is_shown and one.change == "fill" and one.held_back]

    def name_of(self, row: int) -> str | int:
        return name_of(self.images, row) or row

    def _ruling(self, row: int, causes: list[Cause]) -> tuple[str | None, str | None]:
        """The boldest change that the image needs, and why any of it is held back."""
        if not causes:
            return None, NO_REPAIR
        rulings = sorted((self._rulings[cause.name] for cause in causes), key=lambda one: one.change == "tidy")
        why = next((one.held_back for one in rulings if one.held_back), None)
        return rulings[0].change, why or (None if self._applied[row] else "the damage is not certain enough")

    def _causes_of(self, row: int) -> list[Cause]:
        chances = self._chances[row]
        # Several doubtful causes can add up to a finding.
        least = FINDING_PROBABILITY if self._labels[row] == 1 else min(FINDING_PROBABILITY, chances.max())
        return [cause for cause, chance in zip(self._causes, chances, strict=True) if chance >= least]

    def _each(self, work: Callable[[np.ndarray], Result], rows: np.ndarray, task: str) -> Iterator[Result]:
        parts = runs(rows, self.images)
        return track(self._reader.each(work, parts, self.images), task, len(parts))

    def _cleaned(self, run: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        applied = self._applied[run]
        pixels[applied] = self._reader.repair(pixels[applied], self._acted_on[run[applied]], self._least)
        return pixels

    def _repaired(self, rows: np.ndarray, pixels: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """A photograph is slow to repair, and the report shows those that are written, so a few repairs are kept."""
        if (key := rows.tobytes() + chances.tobytes()) in self._remembered:
            repaired, (where, values) = pixels.copy("K"), self._remembered[key]
            repaired[where] = values
            return repaired
        repaired = self._reader.repair(pixels, chances, self._least)
        if len(rows) == 1 and len(self._remembered) < MOST_REMEMBERED:
            changed = differing(pixels, repaired)
            if np.count_nonzero(changed) <= RUN_VALUES // 16:
                self._remembered[key] = (where := positions(changed)), repaired[where]
        return repaired

    def _repairs(self) -> Iterator[Repairs]:
        def repairs(run: np.ndarray) -> Repairs:
            rows = run[self._applied[run]]
            before = self.images.read(rows)
            after = self._repaired(rows, before, self._acted_on[rows])
            return Repairs(run, rows, after, differing(before, after))

        return self._each(repairs, self._rows, "Writing")

    def _dense(self, compute: Callable[[np.ndarray, np.ndarray], np.ndarray], dtype: str) -> Any:
        parts = self._each(lambda run: (run, compute(run, self.images.read(run))), self._rows, "Repairing")
        if len(set(map(self.images.size_of, self._rows.tolist()))) > 1:
            return [image for _, part in parts for image in part.astype(dtype, copy=False)]
        result = np.empty((self.images.count, *self.images.layout[:3]), dtype)
        for run, part in parts:
            result[run] = part
        return result

    def _describe(self, rows: np.ndarray) -> list[np.ndarray]:
        parts = self._each(
            lambda run: self._reader.describe(self.images.read(run), self._chances[run]), rows, "Encoding"
        )
        return [np.concatenate(each) for each in zip(*parts, strict=True)]


def _bytes(image: np.ndarray, alpha: bool = True) -> np.ndarray:
    """Images that are neither grey nor RGB are shown as the mean of their channels."""
    colour, rest = np.split(image, [image.shape[-1] - alpha], axis=-1)
    colour = colour if colour.shape[-1] == 3 else colour.mean(-1, keepdims=True)
    return np.rint(np.dstack([colour, rest]).clip(0, 1) * 255).astype(np.uint8)


def _picture(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
