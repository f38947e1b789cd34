"""Rebuilds the judge's weights: `python -m unsmudge.lab.judge FOLDER...`"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from unsmudge.errors import UnsmudgeError
from unsmudge.lab.judge_cases import Examples, cases_of, examples_of, is_held_out
from unsmudge.lab.judge_training import STEPS, reliability, train_judge
from unsmudge.tables.judge.weights import SHIPPED

TABLES_A_PROCESS = 20
"""JAX keeps all that it has compiled, so a process is replaced before that fills the memory."""


def examples_in(path: Path) -> list[Examples]:
    try:
        return [examples_of(case) for case in cases_of(path)]
    except UnsmudgeError as error:
        print(f"Passed over {path.name}: {error}")
        return []


def rebuild(
    folders: Annotated[list[Path], typer.Argument(help="Of real tables, as CSV files.")],
    output: Annotated[Path, typer.Option(help="Default: the weights in the package.", show_default=False)] = SHIPPED,
    processes: int = 2,
    steps: int = STEPS,
) -> None:
    """Plant errors in real tables, and train the judge to find them."""
    paths = sorted((path for folder in folders for path in folder.glob("*.csv*")), key=lambda path: path.name)
    spawning = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(processes, spawning, max_tasks_per_child=TABLES_A_PROCESS) as pool:
        cases = [case for examples in pool.map(examples_in, paths) for case in examples]
    judge = train_judge([case for case in cases if not is_held_out(case.name)], steps=steps)
    judge.save(output)
    print(f"Wrote {output}.")
    if held_out := [case for case in cases if is_held_out(case.name)]:
        with pl.Config(tbl_rows=-1, tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, float_precision=3):
            print(f"On {len({case.name for case in held_out})} tables that it never saw:", reliability(judge, held_out))


if __name__ == "__main__":
    typer.run(rebuild)
