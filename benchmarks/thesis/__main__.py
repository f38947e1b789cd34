"""Reruns the thesis's experiments. Each writes a table and a plot, and a stopped run resumes where it was.

python -m benchmarks.thesis DATA [--setting quick|published|full] [--only EXPERIMENT ...]
"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.thesis import image_experiments, table_experiments
from benchmarks.thesis.reporting import publish
from benchmarks.thesis.study import SETTINGS, OutOfFits, Study

EXPERIMENTS = {
    experiment.__name__.replace("_", "-"): experiment for experiment in (*table_experiments.ALL, *image_experiments.ALL)
}


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of benchmark data")
    parser.add_argument("--setting", choices=SETTINGS, default="quick")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, help="the experiments to run")
    parser.add_argument("--tables", nargs="+", choices=SETTINGS["full"].tables)
    parser.add_argument("--image-sets", nargs="+", choices=SETTINGS["full"].image_sets)
    parser.add_argument("--models", nargs="+", help="leave out all others")
    parser.add_argument("--epoch-share", type=float, help="train the thesis's networks for this share of their epochs")
    parser.add_argument("--most-fits", type=int, help="stop after this many new fits")
    parser.add_argument("--output", type=Path, default=Path(__file__).parents[1] / "results" / "thesis")
    options = parser.parse_args(arguments)

    given = {name: getattr(options, name) for name in ("tables", "image_sets", "models", "epoch_share")}
    setting = replace(SETTINGS[options.setting], **{name: value for name, value in given.items() if value})
    study = Study(options.data, setting, options.output / "fits", options.most_fits)
    try:
        for name in options.only or setting.experiments or EXPERIMENTS:
            publish(EXPERIMENTS[name](study), name, setting, options.output / options.setting)
    except OutOfFits:
        print(f"Stopped in {name}. Run the same command to go on.")


if __name__ == "__main__":
    main()
