"""The package as a guest in the user's process: signals, forks, folders and streams."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from exact_bayes import check
from exact_bayes.checking import decide, worker

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")

ROOT = Path(__file__).parent.parent
NEEDS_A_CHILD = "(x + y + z + w)^50 = (w + x + y + z)^49 (x + y + z + w)"


def run(code, *arguments):
    command = [sys.executable, "-c", "if True:" + code, *arguments]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.slow
def test_ctrl_c_works_inside_z3_and_after_it():
    code = """
        import os, signal, threading, z3
        from exact_bayes.checking.algebra import solver
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.alarm(60)
        cubes = "(declare-const x Int) (declare-const y Int) (declare-const z Int)"
        cubes += "(assert (= (+ (* x x x) (* y y y) (* z z z)) 33))"
        solver._run(cubes)
        main = threading.get_ident()
        for call in (
            lambda: solver._run("(check-sat-using (try-for smt 600))"),
            lambda: os.read(os.pipe()[0], 1),
        ):
            try:
                threading.Timer(0.1, signal.pthread_kill, (main, signal.SIGINT)).start()
                call()
            except KeyboardInterrupt:
                print("interrupted")
        print(z3.get_param("ctrl_c"))
    """
    assert run(code) == ["interrupted", "interrupted", "true"]


@pytest.mark.parametrize("held_for", ["0.1", pytest.param("100", marks=pytest.mark.slow)])
def test_a_fork_while_another_thread_holds_the_lock(held_for):
    code = """
        import flint, os, signal, sys, threading, time
        from exact_bayes.exact.precision import working
        from exact_bayes.exact.sign import sign
        from sympy import pi
        holding = threading.Event()
        def hold():
            with working(999):
                holding.set()
                time.sleep(float(sys.argv[1]))
        threading.Thread(target=hold, daemon=True).start()
        holding.wait()
        if not os.fork():
            signal.alarm(30)
            print(sign(pi - 3), flint.ctx.prec, flush=True)
            os._exit(0)
        os.wait()
    """
    assert run(code, held_for) == ["1", "53"]


@pytest.mark.slow
def test_the_child_imports_nothing_from_the_current_folder(tmp_path):
    for name in ("sympy", "pickle", "exact_bayes"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    code = """
        import operator, os, sys
        from exact_bayes.checking import worker
        from sympy import S
        os.chdir(sys.argv[1])
        print(worker.run(operator.lt, (S.Half,), 60))
    """
    assert run(code, tmp_path) == ["True"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda patch: patch.setattr(sys, "executable", "/no/such/python"), "No such file"),
        (lambda patch: patch.setenv("PYTHONHASHSEED", "many"), "could not start"),
        (lambda patch: patch.setattr(worker, "_BOOTSTRAP", "import absent"), "'absent'"),
        (lambda patch: patch.setattr(worker, "_BOOTSTRAP", "exit(9)"), "exit code 9"),
    ],
)
def test_a_child_that_fails_is_not_called_a_timeout(spoil, cause, monkeypatch):
    monkeypatch.setattr(worker, "_idle", {})
    monkeypatch.setattr(decide, "_IN_PROCESS_SECONDS", 0.01)
    spoil(monkeypatch)
    verdict = check(NEEDS_A_CHILD, timeout=60)
    assert verdict.status == "undecided" and cause in verdict.tried[-1]
    assert "the time ran out" not in verdict.tried


@pytest.mark.parametrize("words", ["split 0.2 0.9 0.1", "--help"])
def test_a_closed_pipe_is_not_a_refutation(words):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "exact_bayes", *words.split()]
    buffered = {**os.environ, "PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, env=buffered)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
