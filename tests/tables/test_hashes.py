import numpy as np
import polars as pl
from rapidfuzz.distance import OSA

from unsmudge.tables.hashes import NearTexts, code_points, hash_of_rows


def test_near_texts_agree_with_comparing_every_pair():
    rng = np.random.default_rng(0)
    texts, queries = (
        sorted({"".join(rng.choice(list("abcdé"), rng.integers(3, 8))) for _ in range(300)}) for _ in "ab"
    )
    expected = [next((at for at, text in enumerate(texts) if OSA.distance(query, text) == 1), -1) for query in queries]
    found = NearTexts(pl.Series(texts)).first_near(pl.Series(queries))
    assert sum(at >= 0 for at in expected) > 50 and (found == expected).mean() > 0.99


def test_a_hash_depends_on_neither_the_company_nor_the_version():
    alone, among = (hash_of_rows(code_points(pl.Series(texts)))[0] for texts in (["ab"], ["ab", "a longer text"]))
    base = 0x9E3779B97F4A7C15
    assert alone == among == (97 * base + 98 * base**2) % 2**64 >> 32
