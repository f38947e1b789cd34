"""How a text is written, apart from what it says."""

import polars as pl


def fold(text: pl.Series) -> pl.Series:
    """What is left when spelling is set aside. Marks between digits stay, and so do those of `A+`, `B-` and `C#`."""
    plain = text.str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f\p{Cf}]|&nbsp;?", "").str.to_lowercase()
    plain = plain.str.replace_all("&amp;", "&").str.replace_all(r"\s+", " ")
    plain = plain.str.replace_all(r"""^[\s"'`*_#?!.,;:]+(\pL)|^\s+|[\s"'`*_?!.,;:]+$""", "$1")
    for _ in range(2):  # matches can't overlap, so "a b c" takes two passes
        plain = plain.str.replace_all(r"(\pL)[\s.,'’_/-]+(\pL)|(\pL)[\s.,_]+(\d)|(\d)[\s_]+(\pL)", "$1$2$3$4$5$6")
    return plain
