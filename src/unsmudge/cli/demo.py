"""`unsmudge demo`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class Demo(StrEnum):
    table = "table"


def command(
    kind: Annotated[Demo, Argument(help="What to generate and clean.")] = Demo.table,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="Gets the data and the results.")] = Path(
        "unsmudge-demo"
    ),
    seed: Annotated[int, Option(metavar="N", min=0, help="For the data and the model.")] = 0,
) -> None:
    """Generate realistic dirty data, clean it, and compare the result with the truth."""
    from unsmudge.api.cleaning import clean
    from unsmudge.cli.terminal import print_summary, progress_bar, say
    from unsmudge.files.output import check_output, publishing
    from unsmudge.lab.table_demo import dirty_orders

    data, folder = output / "table" / "orders.csv", output / "table" / "results"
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
