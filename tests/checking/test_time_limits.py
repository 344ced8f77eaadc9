import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from exact_bayes import check
from exact_bayes.checking import worker
from exact_bayes.exact.errors import InputError

TOO_LARGE_IN_PROCESS = "(x + y + z + w)^50 = (w + x + y + z)^49 (x + y + z + w)"


def never_returns(_seconds):
    time.sleep(600)


def test_a_child_that_hangs_is_killed():
    assert worker.run(never_returns, (), 0.3) is None


def test_running_out_of_time_is_undecided():
    verdict = check("x^1000 - 3x + 3 > 0", timeout=0.3)
    assert verdict.status == "undecided" and "the time ran out" in verdict.tried


@pytest.mark.slow
def test_threads_agree_with_a_sequence():
    claims = ["x^2 + y^2 >= 2x y", "x^2 > x", "exp(x) >= 1 + x", "P(A|B) >= P(A, B)"] * 3
    claims.append(TOO_LARGE_IN_PROCESS)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda claim: check(claim, timeout=60), claims))
    assert together == [check(claim, timeout=60) for claim in claims]
    assert together[-1].status == "proved"


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import exact_bayes\nprint(exact_bayes.check({TOO_LARGE_IN_PROCESS!r}, timeout=60).status)"
    )
    for arguments, typed in (([str(script)], None), (["-"], script.read_text())):
        done = subprocess.run(
            [sys.executable, *arguments], input=typed, capture_output=True, text=True, timeout=120
        )
        assert (done.stdout, done.stderr) == ("proved\n", "")


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), None, 10**9])
def test_a_bad_timeout(timeout):
    with pytest.raises(InputError, match="timeout"):
        check("1 = 1", timeout=timeout)
