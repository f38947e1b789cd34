"""Measures the default image model on folders of real photographs.

    python -m benchmarks.photographs WALLPAPERS PART ... [--seed N] [--only WORD]

WALLPAPERS is a folder into which Debian's mate-backgrounds and plasma-workspace-wallpapers are unpacked with
`dpkg -x`. The model was tuned on other packages, with seeds below 100. Each part takes a few minutes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.metrics import average_precision_score

import unsmudge
from benchmarks import photo_sets as sets


class Bench:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch

    @property
    def pool(self) -> list[Image.Image]:
        return sets.wallpapers(self.arguments.wallpapers)

    def rng(self, name: str = "") -> np.random.Generator:
        return np.random.default_rng([self.arguments.seed, *name.encode()])

    def jpeg(self) -> None:
        self._marks(sets.translucent_marks(self.rng()), (".jpg",), "sure")

    def png(self) -> None:
        self._marks(sets.translucent_marks(self.rng()), (".png",), "sure")

    def formats(self) -> None:
        self._marks(sets.translucent_marks(self.rng()), (".jpg", ".png", ".webp", ".tif", ".bmp"), "sure")

    def opaque(self) -> None:
        self._marks(sets.opaque_marks(self.rng()), (".jpg",), "likely")

    def unmarked(self) -> None:
        makers = {
            "photographs": lambda rng: sets.crop(self.pool, sets.mixed_size(rng), rng),
            "photographs of one size": lambda rng: sets.crop(self.pool, (800, 600), rng),
            "scans": sets.scan,
            "screenshots": lambda rng: sets.screenshot(self.pool, rng),
        }
        for name, make in makers.items():
            for suffix in (".jpg", ".png") if self.arguments.only in name else ():
                (folder := self.scratch / f"{name}{suffix}").mkdir()
                rng = self.rng(name + suffix)
                for at in range(self.arguments.count):
                    make(rng).save(folder / f"{at:03}{suffix}", quality=80, compress_level=1)
                summary = unsmudge.clean(folder).summary
                changed, findings = summary["applied"], summary["findings"]
                print(f"{name + ', ' + suffix:36} | {changed} changed (target 0) | {findings} findings", flush=True)

    def speed(self) -> None:
        marks = sets.translucent_marks(self.rng())
        box = sets.badge(150, (250, 250, 250, 255), "box")
        self._timed("60 of 3 MP, corner", [(2000, 1500)] * 60, marks["text in a corner"])
        self._timed("60 of 3 MP, slanted", [(2000, 1500)] * 60, marks["slanted text scaled to the width"])
        self._timed("12 of 3 MP, box", [(2000, 1500)] * 12, lambda size, _: sets.placed(box, size, (0.3, 0.6), 0))
        sizes = [sets.mixed_size(rng, 1700, 2500) for rng in [self.rng()] for _ in range(60)]
        self._timed("60 of about 3 MP, scaled", sizes, marks["logo scaled to the shorter side"])

    def huge(self) -> None:
        marks = sets.translucent_marks(self.rng())
        self._timed("12 of 50 MP, slanted", [(8660, 5773)] * 12, marks["slanted text scaled to the width"])

    def many(self) -> None:
        mark = sets.translucent_marks(self.rng())["text in a corner"]
        for count in (50, 500):
            self._timed(
                f"{count} of mixed sizes", [sets.mixed_size(r) for r in [self.rng()] for _ in range(count)], mark
            )

    def _marks(self, drawings: dict[str, sets.Drawing], suffixes: tuple[str, ...], repair: str) -> None:
        for name, drawing in drawings.items():
            if self.arguments.only in name:
                rng, folder = self.rng(name), self.scratch / f"{name}{''.join(suffixes)}"
                sizes = [sets.mixed_size(rng) for _ in range(self.arguments.count)]
                truth = sets.write_folder(folder / "in", self.pool, sizes, drawing, rng, suffixes, self.arguments.share)
                result = unsmudge.clean(folder / "in", output=folder / "out", repair=repair)
                names = sorted(path.name for path in (folder / "in").iterdir())
                avpr = average_precision_score([name in truth for name in names], result.row_score)
                print(f"{name:36} | AVPR {avpr:.3f} (target .99) | {_quality(folder, truth)}", flush=True)

    def _timed(self, name: str, sizes: list[tuple[int, int]], drawing: sets.Drawing) -> None:
        if self.arguments.only not in name:
            return
        folder = self.scratch / name
        truth = sets.write_folder(folder / "in", self.pool, sizes, drawing, self.rng(name))
        start, cpu_start = time.perf_counter(), time.process_time()
        sets.copy_with_pillow(folder / "in")
        copy, copy_cpu = time.perf_counter() - start, time.process_time() - cpu_start
        seconds, cpu, peak = _command(folder / "in", folder / "out")
        print(
            f"{name:26} | {seconds:.0f} s, {seconds / copy:.1f} times a copy (target 25; {cpu / copy_cpu:.1f} in CPU "
            f"time) | {peak:.2f} GB (target 2) | {_quality(folder, truth)}",
            flush=True,
        )


_MEASURE = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); \
used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9)"


def _command(source: Path, output: Path) -> tuple[float, ...]:
    """Its seconds, CPU seconds and gigabytes. A small process starts it, since a child inherits its parent's peak."""
    command = [sys.executable, "-m", "unsmudge", "clean", source, "-o", output, "--repair", "likely"]
    start = time.perf_counter()
    used = subprocess.run([sys.executable, "-c", _MEASURE, *command], check=True, stdout=subprocess.PIPE).stdout
    return time.perf_counter() - start, *map(float, used.split())


def _quality(folder: Path, truth: dict[str, sets.Marked]) -> str:
    """Of the files as written. The gain is over the pixels that the mark covers, against the picture before saving."""
    errors, cleaned = np.zeros(2), folder / "out" / "cleaned"
    for name, marked in truth.items():
        for at, part in enumerate((folder / "in", cleaned)):
            pixels = np.asarray(ImageOps.exif_transpose(Image.open(part / name)).crop(marked.box), float)
            errors[at] += np.square(pixels - marked.clean)[marked.covered].sum()
    changed = {
        path.name for path in (folder / "in").iterdir() if path.read_bytes() != (cleaned / path.name).read_bytes()
    }
    gain, others = 10 * np.log10(errors[0] / errors[1]), len(changed - truth.keys())
    return f"{gain:.1f} dB gained | {len(changed) - others} of {len(truth)} repaired, {others} others changed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wallpapers", type=Path)
    parts = ["jpeg", "png", "formats", "opaque", "unmarked", "speed", "huge", "many"]
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--count", type=int, default=60, help="pictures in a folder")
    parser.add_argument("--share", type=float, default=1 / 3, help="of them that get the mark")
    parser.add_argument("--only", default="", help="the cases with this in their name")
    parser.add_argument("--keep", type=Path, help="a new folder for the inputs and results")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            getattr(Bench(arguments, arguments.keep or Path(scratch)), part)()


if __name__ == "__main__":
    main()
