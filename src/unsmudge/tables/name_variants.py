"""Finds the ways in which a column writes one name. They are offered as a map, since only a person can confirm them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import polars as pl

from unsmudge.models.core.linking import linked_groups
from unsmudge.tables.spelling import flaws_of

MOST_VALUES = 20_000
MOST_GROUPS = 200
LONGEST = 100
_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "þ": "th", "ł": "l", "ı": "i", "&": " and "}
_SMALL_WORDS = ["the", "of", "and"]
_LEGAL_FORMS = "ltd|limited|llc|llp|lp|plc|gmbh|ag|kg|sa|sas|sarl|spa|srl|bv|nv|ab|oy|pty"
"""Firms of one name that differ in these are sisters, and no variants."""
_COMPANY_WORDS = (
    f"{_LEGAL_FORMS}|inc|incorporated|corp|corporation|co|company|companies|industrie|industries|group|holding|"
    "holdings|international|intl|enterprises"
)
FIRMS = 0.05
"""Where a smaller share of the values end like a firm's name, those that do are titles or the like."""
LETTERS = 15
"""About how many are likely as a word's first."""
FEW_NAMES = 30


def variants_among(counted: pl.DataFrame) -> list[dict[str, Any]]:
    """From a column's `text` and `count`, commonest first: groups of `variants` with their counts, and their `to`."""
    counted = counted.filter(pl.col("text").str.contains(r"\pL") & (pl.col("text").str.len_chars() <= LONGEST))
    counted = counted.head(MOST_VALUES)
    if len(counted) < 2:
        return []
    values = counted.with_row_index().with_columns(words=_words(pl.col("text")))
    links = pl.concat([*_same_keys(values), _extended_names(values), _initials(values)])
    if (links["index"] == links["other"]).all():
        return []
    values = values.with_columns(group=linked_groups(links.select("index", "other").to_numpy().T, len(values)))
    groups = values.filter(pl.len().over("group") > 1).group_by("group", maintain_order=True).agg("text", "count")
    found = []
    for _, texts, counts in groups.head(5 * MOST_GROUPS).iter_rows():
        to = min(zip(texts, counts, strict=True), key=lambda pair: _unsoundness(*pair))[0]
        found.append({"to": to, "variants": {text: n for text, n in zip(texts, counts, strict=True) if text != to}})
    return found


def _unsoundness(text: str, count: int) -> tuple[int, int, bool, bool]:
    """Among equally common spellings, the better has kept its small letters and its accents."""
    return len(flaws_of(text)), -count, text.isupper() or text.islower(), text.isascii()


def _words(text: pl.Expr) -> pl.Expr:
    """As OpenRefine's fingerprint has them, but that marks between digits and those of `A+` and `C#` stay."""
    plain = text.str.to_lowercase().str.replace_many(_LETTERS).str.normalize("NFKD")
    plain = plain.str.replace_all(r"[\u0300-\u036f\p{Cf}]", "").str.replace_all(r"(\d)\.(\d)", "$1·$2")
    return plain.str.replace_all(r"[.'’]", "").str.extract_all(
        r"(?:[<>≤≥]=?\s*|^-)?(?:[\pL\pM\pN]+(?:[·,:/-]\d+)*)(?:[+#%]+|-$)?"
    )


def _same_keys(values: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The same words in any order; the same letters, however they are spaced; and OpenRefine's own fingerprint."""
    words = pl.col("words")
    named = words.list.filter(~pl.element().is_in(_SMALL_WORDS))
    # "2 to 1" is not "1 to 2", so numbers keep their order.
    numbers = words.list.filter(pl.element().str.contains(r"\d")).list.join(" ")
    bare = pl.col("text").str.replace_all(r"(\pL)\pP+(\pL)", "$1$2")
    keys = (
        pl.when(words.list.len() > 2).then(named).otherwise(words).list.unique().list.sort().list.join(" ") + numbers,
        words.list.join(" ").str.replace_all(r"(\d) (\d)", "$1_$2").str.replace_all(r"[ ]", ""),
        _words(bare).list.unique().list.sort().list.join(" ") + numbers,
    )
    for key in keys:
        keyed = values.select("index", key=key).filter(pl.col("key") != "")
        yield keyed.select("index", other=pl.col("index").first().over("key"))


def _extended_names(values: pl.DataFrame) -> pl.DataFrame:
    """`Airbus` and `Airbus Industrie`, `Acme Ltd` and `Acme Limited`, `Douglas` and `Douglas Aircraft Co`."""
    ending = rf"(?: (?:and )?(?:{_COMPANY_WORDS}))+$"
    whole = pl.col("words").list.join(" ")
    form = whole.str.extract(rf" ({_LEGAL_FORMS})\b").replace("limited", "ltd")
    cores = values.select("index", core=whole.str.replace(ending, ""), is_firm=whole.str.contains(ending), form=form)
    cores = cores.filter(pl.col("core").str.len_chars() >= 3, pl.col("is_firm").mean() >= FIRMS)
    cores = cores.with_columns(pl.col("form").fill_null(pl.col("form").drop_nulls().first().over("core")))
    cores = cores.with_columns(other=pl.col("index").first().over("core", "form"))
    shorter = cores.filter("is_firm").select("index", own="core", core=pl.col("core").str.extract(r"^(.+) \S+$"))
    # A name that several firms start with is none of theirs.
    shorter = shorter.filter(pl.col("own").n_unique().over("core") == 1)
    longer = shorter.join(cores.filter(~pl.col("is_firm")).select("core", "other").unique(), "core")
    return pl.concat([cores.select("index", "other"), longer.select("index", "other")])


def _initials(values: pl.DataFrame) -> pl.DataFrame:
    """`us` and `United States`; and with one more letter, `USA` or `NYC`, where just one name has those initials."""
    words = pl.col("words").list.filter(~pl.element().is_in(_SMALL_WORDS))
    letters = values.select("index", "text", short=pl.col("words").list.join(""))
    short = letters.filter(pl.col("text").str.contains(r"^\s*(?:(?:\p{Lu}\.? ?){2,5}|(?:\p{Ll}\.?){2,3})\s*$"))
    # In a column of codes, some will fit a name by chance.
    if len(short) > max(len(values) / 4, 12):
        short = short.clear()
    names = values.filter(words.list.len() > 1, ~pl.col("index").is_in(short["index"].implode())).select(
        other="index", name=words.list.join(" "), initials=words.list.eval(pl.element().str.head(1)).list.join("")
    )
    # Among many names, some have any initials.
    beyond_chance = 3 * pl.len() < pl.lit(float(LETTERS)).pow(pl.col("initials").str.len_chars())
    names = names.filter(pl.col("name").n_unique().over("initials") == 1, beyond_chance)
    by_initials: dict[str, list[int]] = defaultdict(list)
    for other, initials in names.select("other", "initials").iter_rows():
        by_initials[initials].append(other)
    pairs = [
        (index, other)
        for index, text in short.select("index", "short").iter_rows()
        for other in (by_initials[text] or by_initials[text[:-1]])[:1]
    ]
    if len(values) <= FEW_NAMES:
        pairs += _shortened(short, letters.filter(pl.col("text").str.contains(r"^\s*\pL\p{Ll}{2,}\s*$")))
    return pl.DataFrame(pairs, {"index": pl.UInt32, "other": pl.UInt32}, orient="row")


def _shortened(short: pl.DataFrame, words: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """`EA` and `Each`, or `KT` and `Kit`, where just one word has those letters in that order."""
    for index, letters in short.select("index", "short").iter_rows():
        fitting = words.filter(pl.col("short").str.contains("^" + ".*".join(letters)), pl.col("short") != letters)
        if fitting["short"].n_unique() == 1:
            yield index, fitting["index"][0]
