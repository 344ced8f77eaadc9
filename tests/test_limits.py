"""Input at a stated limit fits in memory, and input past one is refused before the work starts."""

import resource
import subprocess
import sys

import pytest

PAST_A_LIMIT = [
    "hardy_weinberg([5, 5, 10], digits=10**9)",
    "hardy_weinberg([10**19, 5, 10])",
    "hardy_weinberg([[1] * (i + 1) for i in range(401)])",
    "independence([[1] * 1000] * 1000)",
    "Dirichlet([1] * 100_001)",
    "Dirichlet(range(1, 10**9))",
    "normal_mean(range(10**9))",
    "multivariate_mean([[1] * 201] * 3)",
    "solve_split(0.2, [0.5] * 1001)",
    "Partition([0.5] * 100_001)",
    "Partition([0.5] * 10**7)",
    "Partition(0.5 for _ in range(10**12))",
    "Partition([0.4, 0.2], [1e-7] * 10**7)",
    "Partition([[0.001] * 1000]).trace(list(range(1000)) * 99)",
    "Markov([0.5] * 10**7)",
    "poisson_rates([1] * 10**7)",
    "anova([[1, 2]] * 10**7)",
    "solve_split([1e-7] * 10**7, [0.5, 0.2])",
    "min_cross_entropy([1e-7] * 10**7, 'p[0] = 0')",
    "independence(range(10**7), range(10**7))",
    "check_table([1] * 10**7, ['1'] * 10**7)",
    "Density('1', {f'x{i}': (0, 1) for i in range(21)})",
    "evalue(Beta(2, 2), 'p = 9^9^9')",
    "evalue(Beta(2, 2), 'p = 1e999999999')",
    "evalue(Beta(2, 2), ' and '.join(f'(p < 1/{i} or p > 1/{i})' for i in range(2, 40)))",
    "check('(' * 5000 + 'x' + ')' * 5000 + ' = x')",
    "check('x + ' * 10**6 + 'x = x')",
    "check('P(' + ' and '.join(f'A{i}' for i in range(40)) + ') <= 1')",
]

PROGRAM = """
import sys
from exact_bayes import *
from exact_bayes.exact.errors import LimitError
for call in sys.argv[1:]:
    try:
        eval(call)
        print("accepted:", call)
    except LimitError:
        pass
"""


AT_A_LIMIT = [
    "repr(poisson_rates([5 + i % 7 for i in range(100_000)]))",
    "Partition([0.4, 0.2]).trace('110' * 33_333).to_markdown()",
    "Partition([0.4, 0.2]).trace('1' * 99_999).to_pandas()",
    "Partition([i // 2 / 50_000 for i in range(100_000)]).merge().update('1101')['2 or 3']",
    "normal_mean([1, 2, '1.' + '3' * 99_000])",
    "repr(normal_mean([0.25, 1.5] * 5_000_000))",
]


def capped(calls):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))

    command = [sys.executable, "-c", PROGRAM, *calls]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    return done.stdout, done.stderr


@pytest.mark.slow
def test_each_limit_is_refused_under_a_memory_cap():
    assert capped(PAST_A_LIMIT) == ("", "")


@pytest.mark.slow
@pytest.mark.parametrize("call", AT_A_LIMIT)
def test_work_at_a_limit_fits_under_the_cap(call):
    assert capped([call]) == (f"accepted: {call}\n", "")
