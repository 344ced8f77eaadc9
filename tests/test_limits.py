"""Input far past each stated limit is refused before the work starts, in little memory."""

import resource
import subprocess
import sys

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


def test_each_limit_is_refused_under_a_memory_cap():
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))

    command = [sys.executable, "-c", PROGRAM, *PAST_A_LIMIT]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert (done.stdout, done.stderr) == ("", "")
