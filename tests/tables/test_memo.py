from unsmudge.tables.memo import LONGEST_TEXT, MOST_TEXTS, EachResult


def test_results_are_worked_out_once_unless_they_would_take_much_memory():
    memo, asked = EachResult(), []

    def lengths(texts):
        asked.extend(texts)
        return map(len, texts)

    long, many = "x" * (LONGEST_TEXT + 1), [str(number) for number in range(MOST_TEXTS)]
    assert memo(["a", "bb", long], lengths) == [1, 2, len(long)]
    assert memo(["ccc", "a", long], lengths) == [3, 1, len(long)]
    assert asked == ["a", "bb", long, "ccc", long]
    memo(many, lengths)
    assert memo(["0"], lengths) == [1] and asked[-1] == "0"
