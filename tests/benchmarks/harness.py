"""Time a call beside its peers, in one run."""

import math
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field

from mpmath.ctx_mp import MPContext

SECONDS_PER_CALL = 0.25  # repeat a call until it has used this much time


@dataclass(frozen=True)
class Case:
    """One feature at one size.

    `peers` maps a name to a call that does the same job. A peer that raises ImportError or
    FileNotFoundError is not installed, and is skipped. `target` is the least speed-up wanted over
    the fastest peer. If `expected` is given (a number or its text, from an independent route),
    each call returns that number and its correct digits are reported. Times are divided by `items`.
    If the peers do only a part of the job, `peer_scale` multiplies their times up to the whole.
    """

    name: str
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    target: float | None = None
    expected: object = None
    items: int = 1
    note: str = ""
    peer_scale: float = 1


def best_time(call):
    """Return the result, the first call's seconds and the least seconds of any call."""
    times = []
    while sum(times) < SECONDS_PER_CALL or (len(times) < 3 and sum(times) < 3):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, times[0], min(times)


def peak_memory(call):
    """Return the most bytes that Python and NumPy held during one call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def correct_digits(result, expected):
    if expected is None:
        return ""
    context = MPContext()
    context.dps = 120
    truth = context.mpf(str(expected))
    error = abs(context.mpf(str(result)) / truth - 1)
    return "all" if error == 0 else str(max(0, math.floor(-context.log10(error / 5))))


def seconds(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= size:
            return f"{float(f'{value / size:.3g}'):g} {unit}"
    return f"{value / 1e-9:.3g} ns"


HEADERS = ("case", "time", "first call", "digits", "memory", "peers", "speed-up", "target")


def measure(case):
    """Return one row under `HEADERS`."""
    result, first, ours = best_time(case.ours)
    peers, times = [], []
    for name, call in case.peers.items():
        try:
            answer, _, taken = best_time(call)
        except (ImportError, FileNotFoundError):
            peers.append(f"{name}: not installed")
            continue
        taken *= case.peer_scale
        digits = correct_digits(answer, case.expected)
        peers.append(f"{name}: {seconds(taken / case.items)}" + f", {digits} digits" * bool(digits))
        times.append(taken)
    ratio = min(times) / ours if times else None
    verdict = ""
    if ratio and case.target:
        verdict = f"{case.target:g}: " + ("met" if ratio >= case.target else "MISSED")
    return (
        case.name + f" ({case.note})" * bool(case.note),
        seconds(ours / case.items),
        seconds(first / case.items),
        correct_digits(result, case.expected),
        f"{peak_memory(case.ours) / 1e6:.3g} MB" if ours < 2 else "",
        "; ".join(peers),
        f"{float(f'{ratio:.3g}'):,g}" if ratio else "",
        verdict,
    )
