"""How thoroughly to run the experiments, and the record of finished fits that lets a run resume."""

import hashlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path

from unsmudge.files.output import replacing


@dataclass(frozen=True)
class Setting:
    label: str
    tables: tuple
    image_sets: tuple
    repeats: int = 1
    sample: int | None = None
    """The most rows or images to use."""
    tuned: bool = False
    """Whether baselines are tuned on a tenth of the rows. All models are then scored on the rest."""
    stored_errors: bool = False
    """Whether to use the benchmark's own dirty data for the two comparisons, rather than fresh errors."""
    narrow: bool = False
    """Whether sweeps take fewer points and models."""
    epoch_share: float = 1.0
    experiments: tuple = ()
    models: tuple = ()

    def pick(self, narrow, wide):
        return narrow if self.narrow else wide

    def among(self, models):
        return [model for model in models if not self.models or model in self.models]


SETTINGS = {
    "quick": Setting(
        "quick setting: 1,500 rows or images, one repeat",
        ("wine",),
        ("frey",),
        sample=1_500,
        narrow=True,
    ),
    "published": Setting(
        "the thesis's published settings, one repeat",
        ("wine", "adult"),
        ("shapes", "frey"),
        stored_errors=True,
        experiments=("tables", "images"),
    ),
    "full": Setting(
        "full setting: table baselines tuned on 10% of the rows, five repeats",
        ("wine", "adult", "credit", "letter"),
        ("shapes", "frey", "fashion"),
        repeats=5,
        tuned=True,
    ),
}


class OutOfFits(Exception):
    pass


@dataclass
class Study:
    data: Path
    setting: Setting
    folder: Path
    fits_left: int | None = None

    def once(self, fit, **keywords):
        """`fit(data, **keywords)`, from its file if it has run before. Experiments share fits this way."""
        described = json.dumps({"fit": fit.__name__} | keywords, sort_keys=True)
        path = self.folder / f"{hashlib.sha256(described.encode()).hexdigest()[:20]}.json"
        if not path.exists():
            if self.fits_left == 0:
                raise OutOfFits
            print(described, file=sys.stderr, flush=True)
            record = {"fit": json.loads(described), "result": fit(self.data, **keywords)}
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_text(json.dumps(record))
            self.fits_left = self.fits_left and self.fits_left - 1
        return json.loads(path.read_text())["result"]
