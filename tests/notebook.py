"""`python -m tests.notebook` writes the tutorial's notebook from its page."""

import doctest
import json
import re
from pathlib import Path

PAGE = Path(__file__).parent.parent / "docs" / "tutorial.md"
NOTEBOOK = PAGE.with_suffix(".ipynb")


def cells():
    """Yield the kind and source of each cell. A cell ends at each example that has output."""
    pieces = re.split(r"```pycon\n(.*?)```", PAGE.read_text(encoding="utf-8"), flags=re.DOTALL)
    for i, piece in enumerate(pieces):
        if i % 2 == 0:
            yield "markdown", piece.strip()
            continue
        source = ""
        for example in doctest.DocTestParser().get_examples(piece):
            source += example.source
            if example.want:
                yield "code", source.strip()
                source = ""


def notebook():
    unrun = {"execution_count": None, "outputs": []}
    return {
        "cells": [
            {"cell_type": kind, "id": f"cell-{i}", "metadata": {}, "source": source}
            | (unrun if kind == "code" else {})
            for i, (kind, source) in enumerate(cells())
        ],
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }


if __name__ == "__main__":
    NOTEBOOK.write_text(json.dumps(notebook(), indent=1) + "\n", encoding="utf-8")
