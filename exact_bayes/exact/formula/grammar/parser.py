"""The ways into the grammar: a whole formula, or some tokens of a document."""

from __future__ import annotations

from collections.abc import Collection, Container
from itertools import accumulate, pairwise

from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.grammar.layout import without_layout
from exact_bayes.exact.formula.grammar.statements import Statements
from exact_bayes.exact.formula.latex import is_latex, scan_latex
from exact_bayes.exact.formula.macros import Macros
from exact_bayes.exact.formula.scanner import MAX_LENGTH, Token, scan
from exact_bayes.exact.formula.spelling import factors_of
from exact_bayes.exact.formula.tree import Node, error_at
from exact_bayes.exact.limits import require_at_most


def raw_tokens(
    source: str, names: Container[str] = (), macros: Macros | None = None
) -> list[Token]:
    """Return the words, numbers and signs of a formula, in plain text or LaTeX."""
    require_at_most(len(source), MAX_LENGTH, "characters in a formula")
    return scan_latex(source, names, macros) if is_latex(source) else list(scan(source))


def _letters(token: Token, products: Container[str]) -> list[Token]:
    if token.type != "WORD" or token.value not in products:
        return [token]
    factors = factors_of(token.value)
    ends = pairwise(accumulate(map(len, factors), initial=token.start))
    return [Token("WORD", factor, *span) for factor, span in zip(factors, ends, strict=True)]


def parse(
    text: str,
    functions: Collection[str] = (),
    names: Collection[str] = (),
    macros: Macros | None = None,
    products: Container[str] = (),
) -> Node:
    """Return the tree of a formula, in plain text or LaTeX.

    `functions` are further names that may be called. LaTeX reads `ab` as a product, unless it is
    one of `names`. It may use `macros`, and adds to them those that it defines. Plain text reads
    only the words in `products` so.

    >>> parse("0 < p <= 1").value
    '< <='
    """
    if not isinstance(text, str):
        raise InputError(f"A formula is text, not {type(text).__name__}.")
    tokens = raw_tokens(text, {*functions, *names}, macros)
    if products and not is_latex(text):
        tokens = [t for token in tokens for t in _letters(token, products)]
    tokens = without_layout(tokens, is_latex(text))
    if not tokens:
        raise error_at(text, 0, "the formula is empty.")
    grammar = Statements(text, functions, is_latex(text), printed=False)
    grammar.families = {name.partition("[")[0] for name in names if "[" in name}
    return grammar.whole(tokens)


def parse_printed(source: str, tokens: list[Token]) -> Node:
    """Return the tree of some tokens of a document. What has two readings keeps both."""
    if not (tokens := without_layout(tokens, True)):
        raise error_at(source, 0, "nothing stands here.")
    return Statements(source, (), True, printed=True).whole(tokens)
