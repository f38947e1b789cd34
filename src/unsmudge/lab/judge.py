"""Rebuilds the judge's weights: `python -m unsmudge.lab.judge FOLDER...`"""

import multiprocessing
import pickle
from functools import partial
from pathlib import Path
from typing import Annotated

import polars as pl
import typer

from unsmudge.errors import UnsmudgeError
from unsmudge.lab.judge_cases import Examples, cases_of, examples_of, is_held_out, tables_in
from unsmudge.lab.judge_scores import detection, reliability
from unsmudge.lab.judge_training import STEPS, train_judge
from unsmudge.tables.judge.weights import SHIPPED, JudgeWeights


def examples_in(path: Path, keep: Path | None) -> list[Examples]:
    try:
        examples = [examples_of(case) for case in cases_of(path)]
    except UnsmudgeError as error:
        print(f"Passed over {path.name}: {error}")
        examples = []
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        (keep / path.name).write_bytes(pickle.dumps(examples))
    return examples


def rebuild(
    folders: Annotated[list[Path], typer.Argument(help="Of real tables, as CSV files.")],
    output: Annotated[Path, typer.Option(help="Default: the weights in the package.", show_default=False)] = SHIPPED,
    keep: Annotated[Path | None, typer.Option(help="A folder of your own for the measurements, to use again.")] = None,
    leave_out: Annotated[bool, typer.Option(help="Also train without each source, to show what it adds.")] = False,
    score_only: Annotated[bool, typer.Option(help="Train nothing, and score the weights in --output.")] = False,
    processes: int = 2,
    steps: int = STEPS,
) -> None:
    """Plant errors in real tables, and train the judge to find them."""
    paths = [path for path in tables_in(folders) if not score_only or is_held_out(path.name)]
    kept = {
        path: pickle.loads((keep / path.name).read_bytes()) for path in paths if keep and (keep / path.name).exists()
    }
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        fresh = pool.imap(partial(examples_in, keep=keep), [path for path in paths if path not in kept])
        cases = [case for path in paths for case in (kept[path] if path in kept else next(fresh))]
    taught, held_out = ([case for case in cases if is_held_out(case.name) == held] for held in (False, True))
    if score_only:
        judge = JudgeWeights.load(output)
    else:
        (judge := train_judge(taught, steps=steps)).save(output)
        print(f"Wrote {output}, from {len({case.name for case in taught})} tables.")
    if held_out:
        sources = sorted({name.partition(":")[0] for name in judge.names}) if leave_out and taught else []
        others = ((source, train_judge(taught, steps=steps, without=[source])) for source in sources)
        # Only where there is a network can leaving it out tell.
        compared = [case for case in held_out if case.with_network]
        scores = [{"without": name} | detection(one, compared) for name, one in [("", judge), *others]]
        with pl.Config(tbl_rows=-1, tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, float_precision=3):
            print(f"On {len({case.name for case in held_out})} tables that it never saw:")
            print(reliability(judge, held_out), pl.DataFrame(scores), sep="\n")


if __name__ == "__main__":
    typer.run(rebuild)
