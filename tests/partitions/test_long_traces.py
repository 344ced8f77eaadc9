"""Long rows of a trace are worked out in balls, and agree with the exact ones."""

import pytest

from exact_bayes import Beta, ExactBayesError, Markov, Partition
from exact_bayes.exact.display import decimal
from exact_bayes.partitions import trace as traces

START = Partition({"a": 0.37, "open": Beta(1, 2), "chain": Markov({0: 0.3, 1: 0.4}), "never": 0})


def make_trace():
    def split(partition):
        return partition.split("a", {"low": 0.2, "high": 0.6})

    return START.trace("0100110" * 3, split, "001" * 4)


def test_decimals_from_balls_agree_with_exact_values(monkeypatch):
    exact = make_trace().to_pandas()
    monkeypatch.setattr(traces, "_MOST_BITS_SHOWN_EXACTLY", 0)
    monkeypatch.setattr(traces, "MAX_TOTAL_BITS", 0)
    rough = make_trace()
    last = rough.to_markdown().split("\n\n")[0].splitlines()[-1].strip("| ").split(" | ")
    assert last[2:] == [f"&asymp; {decimal(x)}" if x else "0" for x in exact.iloc[-1, 1:]]
    for right, found in zip(exact.to_numpy().flat, rough.to_pandas().to_numpy().flat, strict=True):
        assert found == right or float(found) == pytest.approx(float(right), rel=1e-14)


def test_too_many_cells_are_refused():
    trace = Partition([0.5] * 1000).trace("1" * 6000)
    with pytest.raises(ExactBayesError, match="cells in a trace"):
        trace.to_markdown()


def test_a_wide_trace_prints_few_hypotheses_and_exports_all():
    trace = Partition([f"{k}/100" for k in range(100)]).trace("1")
    header, _, last, note = repr(trace).splitlines()
    assert header.split()[2:13] == [*map(str, range(10)), "P(next"] and "90 more" in note
    assert f"{9 / 4950:.6g}" in last and trace.to_pandas().shape == (2, 102)
