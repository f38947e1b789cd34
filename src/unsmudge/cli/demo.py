"""`unsmudge demo`"""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Demo(StrEnum):
    table = "table"
    images = "images"


def command(
    kind: Annotated[Demo, Argument(help="What to generate and clean.")] = Demo.table,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="Gets the data and the results.")] = Path(
        "unsmudge-demo"
    ),
    seed: Annotated[int, Option(metavar="N", min=0, help="For the data and the model.")] = 0,
) -> None:
    """Generate realistic dirty data, clean it, and compare the result with the truth."""
    (_images if kind == Demo.images else _table)(output / kind, seed)


def _images(place: Path, seed: int) -> None:
    from unsmudge.api.cleaning import clean
    from unsmudge.cli.terminal import print_summary, progress_bar, say
    from unsmudge.files.output import check_output, publishing
    from unsmudge.lab.image_demo import write_demo, write_labels
    from unsmudge.lab.image_metrics import score_images

    data, labels, folder = place / "landscapes", place / "labels.csv", place / "results"
    check_output(place, [data.name, labels.name])
    with publishing(place) as draft:
        truth, damage = write_demo(draft / data.name, seed)
        write_labels(draft / labels.name, damage)
    with progress_bar():
        result = clean(data, output=folder, seed=seed)
    print_summary(result, data, folder)

    scores = score_images(truth, damage.dirty, result.cleaned, result.row_score)
    found = (damage.error[result.findings["row"]] >= 0).sum()
    say()
    say(f"Of the {(damage.error >= 0).sum()} marked images, {found} were found, {result.summary['applied']} repaired.")
    say(f"Clean images that were changed: {scores.clean_images_changed}.")
    say("The watermark is gone. The line and the sticker could be part of the pictures, until a label says otherwise:")
    say(f"  {shlex.join(['unsmudge', 'clean', str(data), '-o', str(folder), '--trusted', str(labels)])}")


def _table(place: Path, seed: int) -> None:
    from unsmudge.api.cleaning import clean
    from unsmudge.cli.terminal import print_summary, progress_bar, say
    from unsmudge.files.output import check_output, publishing
    from unsmudge.lab.table_demo import TRUE_RULES, dirty_orders

    data, folder = place / "orders.csv", place / "results"
    dirty, truth = dirty_orders(seed)
    check_output(data.parent, [data.name])
    with publishing(data.parent) as draft:
        dirty.write_csv(draft / data.name)
    with progress_bar():
        result = clean(data, output=folder, seed=seed)
    print_summary(result, data, folder)

    wrong = (dirty.fill_null("") != truth).to_numpy()
    right = (result.cleaned.fill_null("") == truth).to_numpy()
    found = (result.cell_probability >= 0.5)[wrong].sum()
    say()
    say(f"Of the {wrong.sum()} errors planted, {found} were found and {right[wrong].sum()} restored exactly.")
    say(f"Right cells that were changed: {(~right & ~wrong).sum()}.")
    rules = [word for rule in TRUE_RULES for word in ("--rule", rule)]
    say("The rest would change what a cell says. State what you know of these orders, and more is repaired:")
    say(f"  {shlex.join(['unsmudge', 'clean', str(data), '-o', str(folder), *rules])}")
