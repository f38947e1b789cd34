import csv
from datetime import date, timedelta
from types import SimpleNamespace

import polars as pl
import pytest

FAULTS = {
    (3, "agent"): " 007",
    (10, "city"): "Birminxham",
    (20, "city"): "DOTHAN",
    (30, "day"): "2025/01/31",
    (40, "price"): "1,50",
    (50, "code"): "=A1 ",
}


@pytest.fixture
def shop(tmp_path, by_text):
    """A cleaned file whose six suggestions are of the kinds that spreadsheets rewrite."""
    rows = range(200)
    truth = pl.DataFrame(
        {
            "agent": [("001", "042", "113", "007")[row % 4] for row in rows],
            "city": [("Mobile", "Birmingham", "Dothan")[row % 3] for row in rows],
            "day": [str(date(2025, 1, 1) + timedelta(row)) for row in rows],
            "price": [f"{1.1 + row / 100:.2f}" for row in rows],
            "code": [("=A1", "plain", "other", "more", "last")[row % 5] for row in rows],
        }
    )
    dirty, data, folder = truth.clone(), tmp_path / "shop.csv", tmp_path / "run"
    for cell, text in FAULTS.items():
        dirty[cell] = text
    dirty.write_csv(data)

    def clean(**options):
        return by_text(data, output=folder, **options)

    def edit(changes, save=None):
        """Change fields of findings.csv by row; None deletes the line. `save` rewrites every field."""
        with (folder / "findings.csv").open(encoding="utf-8-sig", newline="") as file:
            lines = list(csv.DictReader(file))
        with (folder / "findings.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, lines[0], delimiter=";" if save else ",")
            writer.writeheader()
            for line in lines:
                if (change := changes.get(int(line["row"]), {})) is not None:
                    writer.writerow({name: (save or str)(text) for name, text in (line | change).items()})

    def cleaned():
        return pl.read_csv(folder / "cleaned.csv", infer_schema=False)

    assert clean().cleaned.equals(truth)
    return SimpleNamespace(truth=truth, dirty=dirty, data=data, folder=folder, clean=clean, edit=edit, cleaned=cleaned)
