"""Measures the image models against their targets.

    python benchmarks/images.py DATA [PART ...] [--sets shapes frey fashion]

DATA holds images/NAME.npz and images/NAME.errors.npz. Fashion-MNIST comes from Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_images

from unsmudge import images
from unsmudge.lab import image_corruption as corruption
from unsmudge.lab.image_metrics import ImageScores, score_images

FASHION = Path("/usr/share/datasets/fashion-mnist")
TARGETS = {"shapes": (0.999, 0.001), "frey": (0.999, 0.001), "fashion": (0.97, 0.015)}
"""AVPR, and the error on damaged pixels. The target for the other pixels is 0.0001 throughout."""
AUTHORS = {"shapes": (1.0, 0.0059), "frey": (1.0, 0.0029), "fashion": (0.743, 0.1418)}
THESIS_SETTINGS = {
    "shapes": {
        "epochs": 200,
        "clean_deviation": 0.5,
        "noise_deviation": 0.5,
        "correlation_penalty": 100,
        "kl_ramp": 0.5,
    },
    "frey": {},
    "fashion": {"epochs": 100, "beta": 100, "noise_deviation": 0.1, "warm_up_epochs": 5, "kl_ramp": 0.5},
}


def fashion_file(name: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)


def load_clean(data: Path, name: str) -> np.ndarray:
    if name == "fashion":
        return fashion_file("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    return np.load(data / "images" / f"{name}.npz")["images"]


def load_case(data: Path, name: str, opacity: float = 1) -> tuple[np.ndarray, corruption.Damage, dict[int, str]]:
    clean, errors = load_clean(data, name), np.load(data / "images" / f"{name}.errors.npz")
    stamps = [
        corruption.Stamp(opacity * cover, colour / 255)
        for cover, colour in zip(errors["opacity"], errors["colour"], strict=True)
    ]
    damage = corruption.stamp(clean, stamps, errors["error"])
    return clean, damage, {int(row): "dirty" if damage.error[row] >= 0 else "clean" for row in errors["trusted"]}


def measure(clean: np.ndarray, dirty: np.ndarray, repair: str = "sure", **options: object) -> tuple[ImageScores, float]:
    start = time.perf_counter()
    outcome = images.fit(dirty, **options).clean(dirty, repair)
    cleaned, seconds = outcome.cleaned, time.perf_counter() - start
    return score_images(clean, dirty, cleaned, outcome.row_score), seconds


def measure_clsvae(name: str, clean: np.ndarray, dirty: np.ndarray, trusted: dict) -> tuple[ImageScores, float]:
    """As the authors score it: every image is redrawn, whether or not it is flagged."""
    start = time.perf_counter()
    cleaner = images.fit(dirty, model="clsvae", settings=THESIS_SETTINGS[name], trusted=trusted)
    outcome, seconds = cleaner.clean(dirty), time.perf_counter() - start
    redrawn = cleaner.reader.repair(dirty[..., None], np.ones((len(dirty), 1)), 0.5)[..., 0]
    return score_images(clean, dirty, redrawn, outcome.row_score), seconds


def show(case: str, result: tuple[ImageScores, float], avpr: float = 0, damaged: float = 1, other: float = 1) -> None:
    scores, seconds = result
    figures = (("AVPR", scores.avpr, avpr, 0), ("damaged", scores.damaged_error, damaged, 1))
    cells = [
        f"{label} {value:.5f}" + (f" (target {target:.4g})" if target != unset else "")
        for label, value, target, unset in (*figures, ("other", scores.other_error, other, 1))
    ]
    met = scores.avpr >= avpr and scores.damaged_error <= damaged and scores.other_error <= other
    changed = f"{scores.clean_images_changed} clean changed"
    print(" | ".join([f"{case:32}", *cells, changed, f"{seconds:.0f} s", "ok" if met else "MISSED"]), flush=True)


def default(data: Path, name: str) -> None:
    clean, damage, trusted = load_case(data, name)
    show(name, measure(clean, damage.dirty, trusted=trusted), *TARGETS[name], 1e-4)


def unlabelled(data: Path, name: str) -> None:
    clean, damage, _ = load_case(data, name)
    show(
        f"{name}, no labels",
        measure(clean, damage.dirty, "likely"),
        *(() if name == "fashion" else (*TARGETS[name], 1e-4)),
    )


def translucent(data: Path, name: str) -> None:
    if name == "frey":
        clean, damage, trusted = load_case(data, name, opacity=0.4)
        for case, labels in (("", trusted), (", no labels", None)):
            show(f"{name}, opacity 0.4{case}", measure(clean, damage.dirty, trusted=labels), 0.98, 0.001)


def uncorrupted(data: Path, name: str) -> None:
    clean = load_clean(data, name)
    changed = measure(clean, clean)[0].clean_images_changed
    print(f"{name + ', uncorrupted':32} | {changed} images changed (target 0) | {'MISSED' if changed else 'ok'}")


def clsvae(data: Path, name: str) -> None:
    clean, damage, trusted = load_case(data, name)
    avpr, damaged = AUTHORS[name]
    slack = 0.05 if name == "fashion" else 0.01
    show(f"{name}, clsvae", measure_clsvae(name, clean, damage.dirty, trusted), avpr - slack, 1.3 * damaged)


def other_marks(data: Path, name: str, with_clsvae: bool = False) -> None:
    """Fresh marks on 15% and 45% of the images, with five labels a class."""
    clean = load_clean(data, name)
    classes = fashion_file("train-labels-idx1-ubyte.gz", 8) if name == "fashion" else None
    for seed, share in enumerate((0.15, 0.45), start=100):
        rng = np.random.default_rng(seed)
        lines = corruption.lines(clean.shape[1:], rng, (1,) if name == "shapes" else (0, 1))
        squares = corruption.squares(clean.shape[1:], rng)
        stamps = {"shapes": lines, "frey": squares, "fashion": lines + squares}[name]
        damage = corruption.stamp_at_random(clean, stamps, share, rng)
        trusted, target = damage.trusted(5, rng, classes), 1.0
        if with_clsvae:
            rival = measure_clsvae(name, clean, damage.dirty, trusted)
            show(f"{name}, {share:.0%}, clsvae", rival)
            target = rival[0].damaged_error / 2
        show(f"{name}, {share:.0%}", measure(clean, damage.dirty, trusted=trusted), damaged=target)


def against_clsvae(data: Path, name: str) -> None:
    other_marks(data, name, with_clsvae=True)


def noise(data: Path, name: str) -> None:
    clean = load_clean(data, name)[:10_000]
    damage = corruption.salt_and_pepper(clean, 0.3, 0.05, np.random.default_rng(0))
    show(f"{name}, salt and pepper", measure(clean, damage.dirty))


def proposals(data: Path, name: str) -> None:
    """The truth answers for 40 proposed images, or for 80 random ones."""
    clean, damage, _ = load_case(data, name)
    for seed in range(3):
        proposed = images.fit(damage.dirty, seed=seed).clean(damage.dirty).propose_labels(40)
        drawn = np.random.default_rng(seed).permutation(len(clean))[:80]
        for case, rows in (("40 proposed", proposed), ("80 random", drawn)):
            trusted = {int(row): "dirty" if damage.error[row] >= 0 else "clean" for row in rows}
            show(f"{name}, {case}, seed {seed}", measure(clean, damage.dirty, trusted=trusted, seed=seed))


def watermark() -> None:
    """The command, on 1,000 JPEG files of 256x256 cut from scikit-learn's two sample photographs."""
    rng, photos = np.random.default_rng(0), [Image.fromarray(each) for each in load_sample_images().images]

    def crop() -> np.ndarray:
        photo, side = photos[rng.integers(2)], rng.integers(120, 420)
        left, top = rng.integers(0, np.subtract(photo.size, side))
        cut = np.asarray(photo.resize((256, 256), box=(left, top, left + side, top + side)))
        return np.rot90(cut, rng.integers(4))[..., rng.permutation(3)]

    clean, stamp = np.array([crop() for _ in range(1000)]), corruption.watermark((256, 256), "© Sample 2027")
    damage = corruption.stamp_at_random(clean, [stamp], 1 / 3, rng)
    with tempfile.TemporaryDirectory() as scratch:
        source, output = Path(scratch, "photos"), Path(scratch, "out")
        source.mkdir()
        for row, image in enumerate(damage.dirty):
            Image.fromarray(image).save(source / f"{row:04}.jpg", quality=85)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "unsmudge", "clean", source, "-o", output], check=True)
        seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
        dirty, cleaned = (
            np.array([Image.open(path) for path in sorted(folder.iterdir())]) for folder in (source, output / "cleaned")
        )
    marked = (damage.error >= 0)[:, None, None] & (stamp.opacity > 0)
    scores = score_images(clean, dirty, cleaned, (dirty != cleaned).any((1, 2, 3)), marked)
    print(
        f"watermark | {scores.gain_db:.1f} dB better (target 10) | {seconds:.0f} s (target 300) | "
        f"{peak:.1f} GB (target 4) | {scores.clean_images_changed} clean changed"
    )


FOR_EACH_SET = (default, unlabelled, translucent, uncorrupted, other_marks, noise, proposals, clsvae, against_clsvae)


def main() -> None:
    parts = {part.__name__: part for part in FOR_EACH_SET}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"default, unless any of: {', '.join(parts)}, watermark")
    parser.add_argument("--sets", nargs="+", choices=TARGETS, default=TARGETS)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*parts, "watermark"}:
        parser.error(f"there is no part {unknown.pop()}")
    for part in arguments.parts or ["default"]:
        if part == "watermark":
            watermark()
            continue
        for name in arguments.sets:
            parts[part](arguments.data, name)


if __name__ == "__main__":
    main()
