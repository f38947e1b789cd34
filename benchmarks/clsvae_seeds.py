"""How steady CLSVAE is from seed to seed, with the thesis's settings and ten labels a class."""

import argparse
from pathlib import Path

from common import Table
from images import THESIS_SETTINGS, load_case
from sklearn.metrics import average_precision_score

import unsmudge.images

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--sets", nargs="+", choices=THESIS_SETTINGS, default=["frey", "shapes"])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    table = Table("CLSVAE", "set", "seed", "AVPR", "clean images doubted", "marked images missed", "damaged pixels")
    for name in arguments.sets:
        clean, damage, trusted = load_case(arguments.data, name)
        for seed in range(arguments.seeds):
            options = {"model": "clsvae", "settings": THESIS_SETTINGS[name], "trusted": trusted, "seed": seed}
            reader = unsmudge.images.fit(damage.dirty, **options).reader
            truth, dirty = (reader.scale.to_unit(each[..., None]) for each in (clean, damage.dirty))
            odds, marked = reader.fitted.log_odds(dirty), damage.error >= 0
            # As the authors score it, every image is redrawn.
            error = ((reader.fitted.repair(dirty, odds * 0 + 1, 0.5).clip(0, 1) - truth) ** 2)[truth != dirty].mean()
            wrong = (odds[:, 0] > 0) != marked
            avpr = average_precision_score(marked, odds[:, 0])
            table.row(name, seed, f"{avpr:.4f}", wrong[~marked].sum(), wrong[marked].sum(), f"{error:.4f}")
