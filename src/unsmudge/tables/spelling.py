"""How a text is written, apart from what it says: its spacing, marks and letter case."""

import re

import polars as pl

FLAWS = {
    "indent": r"^\s\s+\S",
    "space before": r"^\s\S",
    "space after": r"\S\s+$",
    "odd spacing": r"\S(?:\s\s+|[^\S ])\S|[\u200b\u200e\u200f\ufeff\u00ad]",
    "stray mark": r"""^\s*(?:[_`,;:*#?!.-]|["'][^"']*$)|(?:[_`,;:*#?!/-]|^[^"']*["']|\s\.|\.\.)\s*$""",
    "quotes": r"""^\s*["'].*["']\s*$""",
    "garbled": r'[Â-ÅÐÑ][\u0080-\u00bf\u0152-\u2122]|â€|&(?:amp|nbsp|quot|lt|gt|#[0-9]+);|""\w[^"]*""',
    "caps lock": r"\b[a-z][A-Z]{2,}\b|\b[A-Z]{2}[a-z]{3,}|[a-z]['’](?:S|T|Re|Ll|Ve)\b",
}
"""What a sound text doesn't have. The patterns suit both Python and Polars."""
PADDING = ("indent", "space before", "space after")


def fold(text: pl.Series) -> pl.Series:
    """What is left when spelling is set aside. Marks between digits stay, and so do those of `A+`, `B-` and `C#`."""
    plain = text.str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f\p{Cf}]|&nbsp;?", "").str.to_lowercase()
    plain = plain.str.replace_all("&amp;", "&").str.replace_all(r"\s+", " ")
    plain = plain.str.replace_all(r"""^[\s"'`*_#?!.,;:]+(\pL)|^\s+|[\s"'`*_?!.,;:]+$""", "$1")
    for _ in range(2):  # matches can't overlap, so "a b c" takes two passes
        plain = plain.str.replace_all(r"(\pL)[\s.,'’_/-]+(\pL)|(\pL)[\s.,_]+(\d)|(\d)[\s_]+(\pL)", "$1$2$3$4$5$6")
    return plain


def flaws_of(text: str) -> set[str]:
    return {name for name, pattern in FLAWS.items() if re.search(pattern, text)}


def ungarbled(text: str) -> str:
    """Without what programs do to a text: UTF-8 read in another encoding, HTML's escapes, and CSV's doubled quotes."""
    if re.search(FLAWS["garbled"], text):
        import ftfy

        text = re.sub(r'""([^"]+)""', r'"\1"', ftfy.fixes.unescape_html(ftfy.fix_encoding(text)))
    return text


def case_of(text: str) -> str:
    """upper, lower, title, sentence or mixed. Short words such as "of" may be small in a title."""
    words = re.findall(r"(?<![\w'’])[^\W\d_]+", text)
    if not words or text.isupper() or text.islower():
        return "upper" if text.isupper() else "lower"
    if not words[0][0].isupper():
        return "mixed"
    if all(word[0].isupper() or len(word) <= 3 for word in words):
        return "title"
    return "sentence" if not any(word.istitle() for word in words[1:]) else "mixed"
