"""What kind of change turns a cell's old text into its new one, and what in the two texts speaks against it.

Nothing here knows which evidence proposed the change, or how likely it is.
"""

import re
import unicodedata
from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from unsmudge.columns import moment_format
from unsmudge.columns.labels import TRUTHS
from unsmudge.columns.moment_format import MomentFormat
from unsmudge.columns.number_format import NumberFormat, Written, take_apart
from unsmudge.columns.quantity import Quantity
from unsmudge.columns.units import is_symbol, same_unit, units_named_in
from unsmudge.tables.slips import LOOKALIKES, compare, edits_between
from unsmudge.tables.spelling import case_of, flaws_of, ungarbled
from unsmudge.tables.vocabulary import Vocabulary
from unsmudge.tables.words import frequencies, words_in

Kind = Literal["tidy", "move", "respell", "replace", "number", "fill", "blank"]
Spelling = Literal["plain", "word", "name", "code"]
Pair = tuple[str | None, str | None]
LEAST_WORD = 4
"""Nearly any shorter run of letters is an abbreviation somewhere."""
BARELY_A_WORD = 2.0
"""On the Zipf scale. A rarer word is no word beside one that is commoner by as much."""
_MEANINGFUL = re.compile(r"[^\w\s.,;:'’\"`()\-–]|(?<![^\W_])[-–](?=\d)|[-–]\s*$")
_HUMP, _ACRONYM = r"[a-z][A-Z][a-z]", r"\b[A-Z]{2,}\b"
_ESCAPE = r"&#?\w+;"
_VOWELS = {*"aeiouy"}


class Change(NamedTuple):
    kind: Kind
    objection: str | None = None
    """For a tidying: why it is not one to make unasked."""
    spelling: Spelling | None = None
    """For a respelling, how well the old text could stand on its own. It is "plain" if a slip made a known word into
    none, a "word" if a name might differ from that word in this way, a "name" if the lists can't tell, and a "code" if
    it could be that or an abbreviation."""

    @property
    def is_self_evident(self) -> bool:
        return (self.kind == "tidy" and not self.objection) or self.spelling == "plain"


def changes_between(pairs: list[Pair], vocabulary: Vocabulary) -> list[Change]:
    """For distinct pairs of an old text and a new. The judge and the policy both ask, and in every chunk."""
    return vocabulary.changes(pairs, lambda new: [change_between(old, text, vocabulary) for old, text in new])


def change_between(old: str | None, new: str | None, vocabulary: Vocabulary) -> Change:
    """Any change but a move, which takes two cells to tell."""
    column = vocabulary.column
    was_missing, is_missing = (text is None or text.strip().lower() in column.markers for text in (old, new))
    if old is None or new is None or was_missing or is_missing:
        letters = ["".join(words_in(text or "")) for text in (old, new)]
        if was_missing and is_missing and letters[0] == letters[1] != "":
            return Change("tidy")
        return Change("blank" if is_missing else "fill")
    if not isinstance(column, Quantity):
        return _between_names(old, new, vocabulary)
    if isinstance(column.format, MomentFormat):
        return Change("tidy" if _same_moment(old, new, column.format) else "number")
    assert isinstance(column.format, NumberFormat)
    return _between_numbers(old, new, column, column.format)


def _between_numbers(old: str, new: str, column: Quantity, form: NumberFormat) -> Change:
    before, after = take_apart(pl.Series([old, new]))
    if before and after and after.values.get(form.decimal) in before.values.values():
        unit, own = _unit_of(before), f"{after.before}{after.after}".strip()
        if any(same_unit(unit, other) for other in (own, *(() if own else units_named_in(column.name)))):
            if own and not unit and not re.search(r"[\w%$€£¥]", own):
                return Change("tidy", "the suggestion has a mark or a space that this text is free of")
            bracketed = after.values[form.decimal] < 0 <= column.low and re.search(r"\(|-\s*$", old)
            return Change("tidy", "the brackets or the dash may not be a minus sign" if bracketed else None)
        respelled = _respelling(unit, own) if unit and len(own) >= LEAST_WORD else None
        if respelled and respelled.kind == "respell":
            return respelled
    # A letter in place of a digit. Between two digits, one that looks like a digit can be nothing else.
    edits = edits_between(old, new)
    if np.isnan(form.read(pl.Series([old]))[0]) and all(was.isalpha() and now.isdigit() for was, now in edits):
        inside = re.search(r"\d[^\W\d_][\d.,]", old) and all(LOOKALIKES.get(was) == now for was, now in edits)
        if inside or before is None or not is_symbol(before.after.strip()):
            return Change("respell", spelling="plain" if inside else "code")
    return Change("number")


def _unit_of(number: Written) -> str:
    """What stands round a number, but for marks that say nothing. A quote in front is one; after it, it means feet."""
    before, after = number.before.strip(), number.after.strip()
    if before[:1] in ("'", '"') and after.endswith(before[0]):
        before, after = before[1:], after[:-1]
    return (re.sub(r"^['`=]", "", before) + after).strip().rstrip(" ;_")


def _same_moment(old: str, new: str, form: MomentFormat) -> bool:
    text, zone = moment_format.without_zone(moment_format.tidied(old))
    if moment_format.offset_of(zone) != moment_format.offset_of(form.zone) or re.search(r"[*#]", old):
        return False
    value = form.read(pl.Series([new]))[0]
    return any(abs(reading - value) < 1e-4 for _, reading, _ in moment_format.readings(text))


def _between_names(old: str, new: str, vocabulary: Vocabulary) -> Change:
    plain = unicodedata.normalize("NFC", re.sub(r"[\u200b\u200e\u200f\ufeff\u00ad]", "", ungarbled(old)))
    words, others = words_in(plain), words_in(ungarbled(new))
    if "".join(words) == "".join(others):
        if words != others and not _only_regrouped(words, others, vocabulary):
            return Change("replace")
        if Counter(_MEANINGFUL.findall(plain)) - Counter(_MEANINGFUL.findall(new)) or _marks_digits(plain, new):
            return Change("replace")
        return Change("tidy", _unsound(old, plain, new, vocabulary))
    if _is_number(plain) and _is_number(new):
        whole = plain.strip().partition(".")[0]
        return Change("tidy" if float(plain) == float(new) and new.endswith(whole) and new.isdigit() else "number")
    if vocabulary.column.kind == "boolean" and {*words, *others} <= {*TRUTHS}:
        return Change("replace")
    return _respelling(" ".join(plain.split()), new)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\s*[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)\s*", text))


def _only_regrouped(words: list[str], others: list[str], vocabulary: Vocabulary) -> bool:
    """Whether the same letters and digits say the same, though the gaps between them differ."""
    gaps = [{*np.cumsum(list(map(len, parts))).tolist()} for parts in (words, others)]
    if not gaps[0] <= gaps[1]:
        return False  # "a/b" is not "ab", nor "re-sign" "resign"
    joined = "".join(words)
    if joined.isdigit():
        # Where the column groups digits, it takes a number of the column's own sort to be grouped alike.
        return joined[0] in vocabulary.initials
    if all(joined[at - 1].isdigit() != joined[at].isdigit() for at in gaps[1] - gaps[0]):
        return True
    # "Newyork" is two words run together, but "therapist" is one.
    whole, parts = ([*{*one} - {*other}] for one, other in ((words, others), (others, words)))
    known = frequencies(pl.Series([*whole, *parts]))
    return bool(min(map(len, parts), default=0) > 1 and known[: len(whole)].max() < 2.5 < known[len(whole) :].min())


def _marks_digits(old: str, new: str) -> bool:
    """Whether a mark that is part of a number differs, as in 1.5, 1-5 and 1/5. In a long code it is only a gap."""
    marks = [re.findall(r"(?<=\d)[^\w\s]+(?=\d)|(?<![^\W_])\.(?=\d)", text) for text in (old, new)]
    return marks[0] != marks[1] and sum(map(str.isdigit, old)) < 7


def _unsound(old: str, plain: str, new: str, vocabulary: Vocabulary) -> str | None:
    """Tidying goes toward the sound form, which is not always the commoner one."""
    added = Counter(_MEANINGFUL.findall(new)) - Counter(_MEANINGFUL.findall(plain))
    if flaws_of(new) - flaws_of(old) or added or (new.rstrip().endswith(".") > plain.rstrip().endswith(".")):
        return "the suggestion has a mark or a space that this text is free of"
    if len(re.findall(_ESCAPE, old)) > len(re.findall(_ESCAPE, new)):
        return "the text may be meant as HTML"
    if "indent" in flaws_of(old) - flaws_of(new) and "indent" in vocabulary.habits:
        return "in this column an indent may show a level"
    letters = [re.findall(r"[^\W\d_]+", text) for text in (plain, new)]
    if "".join(letters[0]) == "".join(letters[1]):
        return None
    if any(is_symbol(one) and is_symbol(other) and one != other for one, other in zip(*letters, strict=False)):
        return "both are symbols, and their case tells them apart"
    usual = vocabulary.usual_case
    was, now = (_case_in(text, usual) for text in (plain, new))
    humps, acronyms = ([len(re.findall(form, text)) for text in (plain, new)] for form in (_HUMP, _ACRONYM))
    loses = now != "upper" and (humps[0] > humps[1] or (was != "upper" and acronyms[0] > acronyms[1]))
    # Where the column has no one way, a short text's case may be all that tells it from another.
    phrase = len(letters[0]) > 1 and sum(map(len, letters[0])) > LEAST_WORD
    better = was != usual and (now == usual or (phrase and was in ("upper", "lower") and now in ("title", "sentence")))
    if "caps lock" in flaws_of(plain) - flaws_of(new) or (better and not loses):
        return None
    return "the commoner capitals may not be the right ones"


def _case_in(text: str, usual: str | None) -> str:
    return "sentence" if usual == "sentence" and text == text.capitalize() else case_of(text)


def _respelling(old: str, new: str) -> Change:
    words, others = Counter(words_in(old)), Counter(words_in(new))
    wrong, right = list(words - others), list(others - words)
    near = compare(old.casefold(), new.casefold())
    if not (near and wrong and right) or flaws_of(new) - flaws_of(old):
        return Change("replace")
    own, theirs = np.split(frequencies(pl.Series([*wrong, *right])), [len(wrong)])
    # The longest lists also hold slips that many have made.
    is_word = (own > 0) & ((own >= BARELY_A_WORD) | (own > theirs.max() - BARELY_A_WORD))
    if any(known and len(word) >= LEAST_WORD for word, known in zip(wrong, is_word, strict=True)):
        return Change("replace")
    if re.search(r"\w[@_]\w|://|\w\.\w\w", old):
        return Change("respell", spelling="code")
    if any(len(word) < LEAST_WORD or not word.isalpha() for word in wrong):
        return Change("respell", spelling="name" if _is_in_a_phrase(wrong[0], right[0], new, own, theirs) else "code")
    if own.any():
        return Change("respell", spelling="name")
    # Names differ from each other in their endings and their vowels; slips fall anywhere.
    (was, now), *more = edits_between(wrong[0], right[0])
    as_names_do = not more and (
        {was, now} <= _VOWELS or wrong[0].startswith(right[0][:-1]) or not (was + now).isascii()
    )
    is_plain = near.slips == 1 and near.word > LEAST_WORD and theirs.all() and not as_names_do
    return Change("respell", spelling="plain" if is_plain else "word" if theirs.all() else "name")


def _is_in_a_phrase(wrong: str, right: str, phrase: str, own: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether a slip hit one of the small words of a phrase, such as "of", or put a letter inside a year of one."""
    if len(own) > 1 or len(theirs) > 1 or len(words_in(phrase)) < 2 or len(phrase) < 2 * LEAST_WORD:
        return False
    if re.fullmatch(r"(19|20)\d\d", right):
        return bool(re.fullmatch(r"\d+[a-z]\d+", wrong))
    is_small_word = len(right) > 1 and bool(re.search(rf"\b({right}|{right.title()})\b", phrase)) and theirs[0] > 5.5
    return is_small_word and len(wrong) > 1 and wrong.isalpha() and own[0] < theirs[0] - BARELY_A_WORD
