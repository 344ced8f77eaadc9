"""The commands of those LaTeX packages that abbreviate mathematics, in plain LaTeX."""

from __future__ import annotations

from functools import partial

from exact_bayes.exact.formula.macros import Command, Macros, Pending, Piece, pieces_of

_BARS = r"\DeclarePairedDelimiter\abs{|}{|} \DeclarePairedDelimiter\norm{\|}{\|}"
_EVALUATED = r"\newcommand\eval[2][]{\left. #2 \right|}"
_DEFINITIONS = {
    "physics": _BARS
    + _EVALUATED
    + r"""\def\pqty#1{(#1)} \def\bqty#1{[#1]} \def\Bqty#1{\{#1\}} \def\vqty#1{\left|#1\right|}
        \def\order#1{O(#1)} \def\flatfrac#1#2{#1/#2} \def\vb{\mathbf} \def\va{\vec}
        \def\grad{\nabla} \def\tr{\operatorname{tr}} \let\Tr\tr \let\trace\tr
        \def\erf{\operatorname{erf}} \def\rank{\operatorname{rank}} \def\dd{\mathrm{d}}
        \DeclarePairedDelimiter\expval{\langle}{\rangle} \let\ev\expval
        \def\qq#1{\quad\text{#1}\quad} \def\qand{\qq{and}} \def\qif{\qq{if}} \def\qfor{\qq{for}}
        \def\qc{,\quad} \def\pmqty#1{\begin{pmatrix}#1\end{pmatrix}}
        \def\bmqty#1{\begin{bmatrix}#1\end{bmatrix}}""",
    "commath": _BARS
    + _EVALUATED
    + r"""\def\dif{\mathrm{d}} \newcommand\del[2][]{(#2)} \newcommand\sbr[2][]{[#2]}
        \newcommand\cbr[2][]{\{#2\}}""",
}


def _filled(template: str, command: Piece, *arguments: list[Piece]) -> list[Piece]:
    found = []
    for piece in pieces_of(template):
        is_argument = piece.text[0] == "#"
        own = [command._replace(text=piece.text)]
        found += arguments[int(piece.text[1]) - 1] if is_argument else own
    return found


def _derivative(sign: str, most: int, command: Piece, pending: Pending) -> list[Piece]:
    r"""Read \dv[n]{f}{x}, which is an operator without its f, and \pdv{f}{x}{y}."""
    pending.takes("*")
    order, groups = pending.optional(), [pending.argument()]
    while len(groups) < most and pending.takes("{"):
        groups.append(pending.until("}"))
    body, *variables = groups if groups[1:] else [[], *groups]
    if variables[1:]:
        template = rf"\frac{{{sign}^2 #1}}{{{sign} #2 {sign} #3}}"
        return _filled(template, command, body, *variables)
    raised = "^{#3}" * bool(order)
    template = rf"\frac{{{sign}{raised} #1}}{{{sign} #2{raised}}}"
    return _filled(template, command, body, *variables, order or [])


def _quantity(command: Piece, pending: Pending) -> list[Piece]:
    r"""Read \qty, which sizes the bracket after it, and prints braces."""
    return _filled(r"\{#1\}", command, pending.until("}")) if pending.takes("{") else []


_TOTAL, _PARTIAL = partial(_derivative, r"\mathrm{d}", 2), partial(_derivative, r"\partial", 3)
_COMMANDS: dict[str, dict[str, Command]] = {
    "physics": dict.fromkeys(("\\dv", "\\derivative"), _TOTAL)
    | dict.fromkeys(("\\pdv", "\\partialderivative"), _PARTIAL)
    | {"\\qty": _quantity},
    "commath": {"\\od": _TOTAL, "\\pd": partial(_derivative, r"\partial", 2)},
    "esdiff": {"\\diff": _TOTAL, "\\diffp": partial(_derivative, r"\partial", 2)},
}


def load_package(name: str, macros: Macros) -> None:
    """Define what a package does, if it is known."""
    macros.commands.update(_COMMANDS.get(name, {}))
    macros.expand(pieces_of(_DEFINITIONS.get(name, "")))
