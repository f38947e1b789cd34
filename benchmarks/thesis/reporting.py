"""An experiment's table and plot."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl


class Experiment(NamedTuple):
    title: str
    records: Iterable[dict]
    """One for each repeat: `data`, `point`, `model` and the metrics that apply."""
    metrics: tuple
    reference: str
    """The model that the others are tested against."""
    axis: str | None = None
    """What the points of a sweep are."""


def publish(experiment, name, setting, folder):
    if not (records := list(experiment.records)):
        return
    groups = defaultdict(list)
    for record in records:
        groups[record["data"], record["point"], record["model"]].append(record)
    title = f"{experiment.title} ({setting.label}"
    title += ")" if setting.epoch_share == 1 else f", {setting.epoch_share:.0%} of the epochs)"
    table = f"## {title}\n\n{markdown(experiment, groups)}"
    print(table, flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(table, encoding="utf-8")
    pl.DataFrame(records, infer_schema_length=None).write_csv(folder / f"{name}.csv")
    plot(experiment, groups, title).savefig(folder / f"{name}.png", dpi=110)


def values(records, metric):
    return np.array([record[metric] for record in records if metric in record])


def standard_error(repeats):
    return repeats.std(ddof=1) / np.sqrt(len(repeats)) if len(repeats) > 1 else 0.0


def summary(own, reference):
    """The mean; with repeats, also its standard error and the p-value of an independent t-test."""
    from scipy.stats import ttest_ind

    if not len(own):
        return ""
    digits = 0 if abs(own.mean()) >= 100 else 4 if abs(own.mean()) < 0.1 else 3
    text = f"{own.mean():.{digits}f}" + (f" ± {standard_error(own):.{digits}f}" if len(own) > 1 else "")
    if min(len(own), len(reference)) < 2:
        return text
    with warnings.catch_warnings(action="ignore"):
        return f"{text} (p {ttest_ind(own, reference).pvalue:.3f})"


def markdown(experiment, groups):
    swept = bool(experiment.axis)
    rows = [["data", *[experiment.axis] * swept, "model", *(name.replace("_", " ") for name in experiment.metrics)]]
    rows.append(["---"] * len(rows[0]))
    for (data, point, model), own in groups.items():
        others = groups.get((data, point, experiment.reference), []) if model != experiment.reference else []
        figures = [summary(values(own, metric), values(others, metric)) for metric in experiment.metrics]
        rows.append([data, *[str(point)] * swept, model, *figures])
    note = f"\n± is a standard error, and p is for a t-test against {experiment.reference}.\n"
    return "".join(f"| {' | '.join(row)} |\n" for row in rows) + note * any(len(own) > 1 for own in groups.values())


def plot(experiment, groups, title):
    from matplotlib.figure import Figure

    sets, points, models = (list(dict.fromkeys(part)) for part in zip(*groups, strict=True))
    figure = Figure((max(9, 3.4 * len(experiment.metrics)), 3.6 * len(sets) + 0.6), layout="constrained")
    figure.suptitle(title, fontsize="medium")
    for data, row in zip(sets, figure.subplots(len(sets), len(experiment.metrics), squeeze=False), strict=True):
        for metric, axes in zip(experiment.metrics, row, strict=True):
            for at, model in enumerate(models):
                repeats = [values(groups.get((data, point, model), []), metric) for point in points]
                means = [each.mean() if len(each) else np.nan for each in repeats]
                errors = [standard_error(each) for each in repeats]
                if experiment.axis:
                    line = ("o", "s")[at // 10] + ("" if isinstance(points[0], str) else "-")
                    axes.errorbar(points, means, errors, fmt=line, label=model)
                else:
                    axes.barh(at, means, xerr=errors, color="C1" if model == "auto" else "C0")
            axes.set(title=f"{data}: {metric.replace('_', ' ')}", xlabel=experiment.axis)
            if not experiment.axis:
                axes.set(yticks=range(len(models)), yticklabels=models, ylim=(len(models) - 0.4, -0.6))
            elif isinstance(points[0], str):
                axes.tick_params("x", rotation=60, rotation_mode="xtick")
    if experiment.axis:
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure
