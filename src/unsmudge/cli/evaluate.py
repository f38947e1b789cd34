"""`unsmudge evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from unsmudge.cli.clean import RepairChoice, assignments
from unsmudge.cli.corrupt import Errors, Kinds, Share

if TYPE_CHECKING:
    import polars as pl


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


def command(
    data: Annotated[str, Argument(metavar="INPUT", help="The dirty data; or, without --truth, your own data.")],
    truth: Annotated[Path | None, _file("The same data without errors.")] = None,
    cleaned: Annotated[Path | None, _file("The data as a tool left it.")] = None,
    suggested: Annotated[Path | None, _file("A tool's replacement for every cell.")] = None,
    findings: Annotated[Path | None, _file("What it flagged: row, column, and maybe probability, suggestion.")] = None,
    cell_scores: Annotated[Path | None, _file("A score for each cell or pixel; higher is more suspect.")] = None,
    row_scores: Annotated[Path | None, _file("A score for each row or image.")] = None,
    chances: Annotated[Path | None, _file("For the Brier score: row, column, value, probability.")] = None,
    threshold: Annotated[float | None, Option(help="Scores from this up count as flagged.")] = None,
    errors: Errors = None,
    share: Share = None,
    kinds: Kinds = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The model or classic baseline to clean with.")] = None,
    settings: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change its settings.")] = None,
    repair: Annotated[RepairChoice | None, Option(help="As for clean.")] = None,
    trusted: Annotated[Path | None, _file("As for clean.")] = None,
    rule: Annotated[list[str] | None, Option(help="As for clean.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="COLUMN", help="Gets no errors, and is not judged.")] = None,
    seed: Annotated[int, Option(metavar="N", help="For the errors and the model.")] = 0,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Gets scores.json and breakdown.csv.")
    ] = None,
) -> None:
    """Score any tool's output against the truth, or see how well cleaning works on your own data."""
    from unsmudge.cli.terminal import progress_bar, say
    from unsmudge.lab.evaluation import evaluate

    cleaning = {"model": model, "settings": assignments("--set", settings), "repair": repair and repair.value}
    cleaning |= {"trusted": trusted, "rules": rule, "ignore": ignore}  # type: ignore[dict-item]
    given: dict[str, Any] = {name: value for name, value in cleaning.items() if value}
    with progress_bar():
        evaluation = evaluate(
            data,
            truth,
            cleaned=cleaned,
            suggested=suggested,
            findings=findings,
            cell_scores=cell_scores,
            row_scores=row_scores,
            chances=chances,
            threshold=threshold,
            errors=errors or (),
            share=share,
            kinds=assignments("--as", kinds),
            output=output,
            seed=seed,
            **given,
        )
    lines = [f"{name.replace('_', ' '):20} {value:.4g}" for name, value in evaluation.scores.items()]
    if "column" not in evaluation.breakdown:
        lines += ["", *_aligned(evaluation.breakdown.fill_null("(clean)"))]
    else:
        lines += ["", *_aligned(evaluation.by_column)]
        lines += ["", *_aligned(evaluation.by_kind)] if truth is None else []
    if truth is None:
        lines += ["", "Your data was taken to be right, so an error that it already had counts as a false alarm."]
    for line in lines:
        say(line)


def _aligned(counts: "pl.DataFrame") -> list[str]:
    rows = [
        [name.replace("_", " ") for name in counts.columns],
        *([str(cell) for cell in row] for row in counts.rows()),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
