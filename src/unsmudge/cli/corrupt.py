"""`unsmudge corrupt`"""

import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unsmudge.cli.clean import assignments, default_folder

Errors = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Repeatable. Tables: human (default) or its kinds typo, variant, stray, format, placeholder, slip, "
        "other-row, blank; or one of gaussian, laplace, log-normal, mixture, categorical. "
        "Images: lines and squares (default), watermark; or salt-and-pepper.",
    ),
]
Share = Annotated[
    float | None, Option(help="Of the cells for human errors (0.01), of the rows for a noise (0.1), of images (0.35).")
]
Kinds = Annotated[list[str] | None, Option("--as", metavar="COLUMN=KIND", help="Such as real or category.")]


def command(
    data: Annotated[str, Argument(metavar="INPUT", help="A clean table, a folder of images or a .npy file.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="Default: NAME.corrupted in the current folder.")
    ] = None,
    errors: Errors = None,
    share: Share = None,
    cells: Annotated[
        float | None, Option(help="The chance that a noise hits each cell of a chosen row (0.2), or pixel (0.05).")
    ] = None,
    scale: Annotated[float | None, Option(help="A noise's size, in the column's standard deviations.")] = None,
    temper: Annotated[float | None, Option(help="Wrong categories go by their share raised to this (0).")] = None,
    keep: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave this column alone.")] = None,
    kinds: Kinds = None,
    opacity: Annotated[float | None, Option(help="Of marks on images: 1, or 0.4 for a watermark.")] = None,
    text: Annotated[str | None, Option(help="What a watermark says.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same input and seed give the same errors.")] = 0,
) -> None:
    """Plant known errors in a copy of clean data, and write it beside the truth."""
    from unsmudge.cli.terminal import say
    from unsmudge.lab.corruption import corrupt

    folder = output or default_folder(data).with_suffix(".corrupted")
    planted = corrupt(
        data,
        errors or (),
        output=folder,
        share=share,
        cells=cells,
        scale=scale,
        temper=temper,
        keep=keep or None,
        kinds=assignments("--as", kinds) or None,
        opacity=opacity,
        text=text,
        seed=seed,
    ).errors
    counts = ", ".join(f"{kind} {count:,}" for kind, count in sorted(Counter(planted["kind"]).items()))
    say(f"Errors planted: {len(planted):,} ({counts}).")
    say(f"Wrote {folder}/: {', '.join(sorted(path.name for path in folder.glob('[!.]*')))}")
    dirty, truth = (shlex.quote(str(next(folder.glob(f"{name}*")))) for name in ("dirty", "truth"))
    say(f"To score a tool's output: unsmudge evaluate {dirty} --truth {truth} --cleaned OUTPUT")
