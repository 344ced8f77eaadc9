"""The entry point of `exact-bayes` and `python -m exact_bayes`."""

import gc

from exact_bayes.cli.main import main

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at Python's 700, it scans SymPy over and over


def run() -> int:
    """Run a command in a process of its own, whose garbage collector is ours to set."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = main()
    gc.freeze()  # the process is about to end, so a last collection would free nothing of use
    return code


if __name__ == "__main__":
    raise SystemExit(run())
