"""The entry point of `python -m exact_bayes`."""

from exact_bayes.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
