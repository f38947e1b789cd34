import polars as pl

from unsmudge.runs.origin import Origin
from unsmudge.runs.typed_values import ColumnFormats

WRITTEN = {
    "commas": {
        "48.5": "48,5",
        "48,25": "48,25",
        " 7 ": "7,0",
        "-1.25": "-1,25",
        "1.250": None,
        "abc": None,
        "n/a": "n/a",
    },
    "money": {"1250": "$1,250.00", "1,250": "$1,250.00", "3,5": "$3.50", "0.125": "$0.125", "€5": None, "1" * 18: None},
    "weight": {"7": "7.0 kg", "7kg": "7.0 kg", "7 g": None},
    "day": {"2025-02-03": "03.02.2025", "04.02.2025": "04.02.2025", "2/3/2025": None, "2025-02-03 10:30": None},
    "name": {"48.5": "48.5"},
}


def test_what_is_typed_gets_the_columns_format_only_where_its_meaning_is_plain(by_text, tmp_path):
    rows = range(100)
    table = pl.DataFrame(
        {
            "commas": [f"{40 + row / 10:.1f}".replace(".", ",") for row in rows],
            "money": [f"${950 + 3.1 * row:,.2f}" for row in rows],
            "weight": [f"{1 + row / 10:.1f} kg" for row in rows],
            "day": [f"{1 + row % 28:02}.{1 + row % 12:02}.2025" for row in rows],
            "name": ["Ann", "Bob"] * 50,
        }
    )
    by_text(table, output=tmp_path)
    formats = ColumnFormats(tmp_path, Origin(None), table.columns)
    assert {name: {text: formats.written(name, text) for text in texts} for name, texts in WRITTEN.items()} == WRITTEN
