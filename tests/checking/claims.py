"""The lists of claims that the tests and the benchmark share."""

from pathlib import Path


def load(name):
    """Return (verdict, claim, premises) for each line of a list."""
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    rows = (line.split("; ") for line in lines if not line.startswith("#"))
    return [(verdict, claim, premises) for verdict, claim, *premises in rows]


CORE = load("core_claims.txt")
FURTHER = load("further_claims.txt")
TEXTBOOK = load("textbook_claims.txt")
