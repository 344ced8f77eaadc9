"""The tree of a formula as LaTeX, in which the users' own names stay text."""

from __future__ import annotations

import re

import sympy as sp

from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.typeset import escape_latex, latex

_SIGNS = {
    **{"<=": r"\le", ">=": r"\ge", "!=": r"\ne", "≈": r"\approx", "∝": r"\propto"},
    **{"and": r"\land", "or": r"\lor", "implies": r"\to", "iff": r"\leftrightarrow"},
    **{"entails": r"\models", "follows": r"\sim", "independent": r"\perp", "in": r"\in"},
    **{"|": r"\mid", "‖": r"\parallel", "given": r"\mid"},
}
_CALLS = {
    "sqrt": r"\sqrt{{{}}}",
    "abs": r"\left|{}\right|",
    "binomial": r"\binom{{{}}}{{{}}}",
    "gamma": r"\Gamma\left({}\right)",
    "beta": r"\mathrm{{B}}\left({}, {}\right)",
}
_LOOSE = ("add", "neg", "and", "or", "implies", "iff")


def _bracketed(text: str) -> str:
    return rf"\left({text}\right)"


def _operand(node: Node, loose: tuple[str, ...] = _LOOSE) -> str:
    return _bracketed(typeset(node)) if node.kind in loose else typeset(node)


def _name(node: Node) -> str:
    assert node.name
    name = node.name
    text = r"\infty" if name.base == "oo" else latex(sp.Symbol(name.base))
    text = rf"\mathbf{{{text}}}" if name.style == "bold" else text
    for accent in name.accents:
        text = rf"\{accent}{{{text}}}" if accent != "under" else rf"\underline{{{text}}}"
    text += "'" * name.labels.count("'") + "^*" * ("*" in name.labels)
    return text + f"_{{{','.join(map(typeset, name.below))}}}" * bool(name.below)


def _product(node: Node) -> str:
    above = [child for child in node.children if child.kind != "reciprocal"]
    below = [child.children[0] for child in node.children if child.kind == "reciprocal"]

    def joined(factors: list[Node]) -> str:
        if len(factors) == 1 and below:
            return typeset(factors[0])
        texts = [_operand(factor, (*_LOOSE, "big")) for factor in factors]
        dots = (r" \cdot " if re.match(r"[\d.]|\\frac{\d", t) else r" \, " for t in texts[1:])
        return texts[0] + "".join(dot + text for dot, text in zip(dots, texts[1:], strict=True))

    return (
        rf"\frac{{{joined(above) if above else 1}}}{{{joined(below)}}}" if below else joined(above)
    )


def _big(node: Node) -> str:
    body, variable, low, high = _operand(node.children[0]), *map(typeset, node.children[1:])
    if node.value == "integral":
        return rf"\int_{{{low}}}^{{{high}}} {body} \, d{variable}"
    return rf"\{'sum' if node.value == 'sum' else 'prod'}_{{{variable}={low}}}^{{{high}}} {body}"


def typeset(node: Node) -> str:
    """Return a tree as LaTeX mathematics. What has no notation here is set as it was typed."""
    children = node.children
    match node.kind:
        case "name" | "index":
            return _name(node)
        case "number":
            return node.value.replace("%", r"\%")
        case "dots":
            return r"\dots"
        case "add":
            terms = (typeset(c) if c.kind == "neg" else _operand(c) for c in children)
            return " + ".join(terms).replace("+ -", "- ")
        case "neg" | "not":
            return ("-" if node.kind == "neg" else r"\lnot ") + _operand(children[0])
        case "mul":
            return _product(node)
        case "pow":
            base = _operand(children[0], (*_LOOSE, "mul", "pow", "big"))
            return f"{base}^{{{typeset(children[1])}}}"
        case "transpose":
            return _operand(children[0], (*_LOOSE, "mul", "pow", "big")) + r"^{\top}"
        case "call" if _CALLS.get(node.value, "").count("{}") == len(children):
            return _CALLS[node.value].format(*map(typeset, children))
        case "call":
            listed = _bracketed(", ".join(map(typeset, children)))
            return rf"\operatorname{{{escape_latex(node.value)}}}{listed}"
        case "probability" if node.applied:
            return typeset(node.applied)
        case "apply":
            return typeset(children[0]) + _bracketed(typeset(children[1]))
        case "big" if len(children) == 4 and node.value in ("sum", "product", "integral"):
            return _big(node)
        case "chain":
            pairs = zip(node.value.split(), children[1:], strict=True)
            rest = (f" {_SIGNS.get(sign, sign)} {typeset(side)}" for sign, side in pairs)
            return typeset(children[0]) + "".join(rest)
        case "given":
            return f" {_SIGNS.get(node.value, ';')} ".join(map(typeset, children))
        case "and" if node.value == ",":
            return ", ".join(map(typeset, children))
        case _ if node.kind in _SIGNS and (node.kind != "independent" or len(children) == 2):
            sign = r"\overset{\mathrm{iid}}{\sim}" if node.value == "iid" else _SIGNS[node.kind]
            texts = (
                _bracketed(typeset(c)) if c.bracketed and c.children else typeset(c)
                for c in children
            )
            return f" {sign} ".join(texts)
    return rf"\text{{{escape_latex(node.text)}}}"
