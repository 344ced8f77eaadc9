"""Check the fenced `derivation` blocks of Markdown files."""

import argparse
import json
import sys

_EXIT_CODES = {"proved": 0, "refuted": 1, "unreadable": 2, "undecided": 3}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("files", nargs="+", metavar="FILE", help="Markdown, in UTF-8")
    parser.add_argument("--json", action="store_true", help="print every step as JSON")
    parser.add_argument("--verbose", "-v", action="store_true", help="print every proved step too")
    parser.add_argument(
        "--timeout", default="10", metavar="SECONDS", help="the limit for each step (default 10)"
    )
    parser.epilog = (
        "The exit code is 2 if a file cannot be read, else 1 if a step is refuted, "
        "else 3 if one is undecided, else 0."
    )


def run(arguments: argparse.Namespace) -> int:
    """Check each file, go on past one that cannot be read, and return the exit code."""
    from exact_bayes.checking.derivation import tally
    from exact_bayes.checking.files import check_file
    from exact_bayes.checking.session import read_seconds
    from exact_bayes.checking.verdict import overall
    from exact_bayes.exact.errors import ExactBayesError

    seconds, found, errors = read_seconds(arguments.timeout), [], []
    for path in arguments.files:
        try:
            steps = check_file(path, seconds)
        except ExactBayesError as error:
            errors.append({"file": path, "message": str(error)})
            print(error, file=sys.stderr)
            continue
        found += [(path, step) for step in steps]
        if not arguments.json:
            for step in steps:
                if arguments.verbose or step.status != "proved" or step.conditions:
                    print(f"{path}:{step.line}: {step!r}")
            print(f"{path}: {tally((step.status for step in steps), 'step')}")
    status = "unreadable" if errors else overall(step.status for _, step in found)
    if arguments.json:
        listed = [{"file": path, "line": step.line, **step.to_dict()} for path, step in found]
        print(
            json.dumps(
                {"version": 1, "status": status, "steps": listed, "errors": errors}, indent=2
            )
        )
    return _EXIT_CODES[status]
