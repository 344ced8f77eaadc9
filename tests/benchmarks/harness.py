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
    `before` runs ahead of every call, and is not timed.
    """

    name: str
    ours: Callable
    peers: dict[str, Callable] = field(default_factory=dict)
    target: float | None = None
    expected: object = None
    items: int = 1
    note: str = ""
    peer_scale: float = 1
    before: Callable = tuple


def _is_timed(times):
    """A first call may be mostly imports, so only a very long one is left at that."""
    total = sum(times)
    return total >= SECONDS_PER_CALL and total >= {1: 15, 2: 3}.get(len(times), 0)


def best_times(calls, before=tuple):
    """Return the result, the first time and the least time of ours, named None, and of each peer.

    The calls take turns, so that other load on the machine falls on them alike.
    """
    results, times = {}, {name: [] for name in calls}
    while pending := [name for name in times if not _is_timed(times[name])]:
        for name in pending:
            turn_ends = time.perf_counter() + SECONDS_PER_CALL / 5
            while time.perf_counter() < turn_ends:
                before()
                start = time.perf_counter()
                try:
                    results[name] = calls[name]()
                except (ImportError, FileNotFoundError):
                    if name is None:
                        raise
                    del times[name]
                    break
                times[name].append(time.perf_counter() - start)
    return {name: (results[name], each[0], min(each)) for name, each in times.items()}


def best_time(call):
    """Return the result, the first call's seconds and the least seconds of any call."""
    return best_times({None: call})[None]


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
    found = best_times({None: case.ours, **case.peers}, case.before)
    result, first, ours = found[None]
    peers, times = [], []
    for name in case.peers:
        if name not in found:
            peers.append(f"{name}: not installed")
            continue
        answer, _, taken = found[name]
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
