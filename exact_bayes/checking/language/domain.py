"""The conditions under which a term has a real value."""

from __future__ import annotations

from exact_bayes.checking.language.terms import (
    Term,
    all_of,
    any_of,
    call,
    conjuncts,
    negation,
    relation,
    whole,
)


def _fractional(term: Term) -> Term:
    return negation(call("integer", term))


def _power_conditions(term: Term) -> list[Term]:
    base, exponent = term.args
    if whole(exponent) is not None or (base.op == "num" and base.value > 0):
        return []
    if exponent.op == "num":
        return [relation(base, ">=" if exponent.value > 0 else ">")]
    if base.op == "num" and base.value < 0:
        return [call("integer", exponent)]
    cases = any_of(
        relation(base, ">"),
        all_of(relation(base, "="), relation(exponent, ">=")),
        all_of(relation(base, "<"), call("integer", exponent)),
    )
    return [call("defined", cases, term)]


def _is_conditional(term: Term) -> bool:
    """Say whether a term is one probability over another."""
    return (
        term.op == "mul"
        and [arg.op for arg in term.args] == ["P", "inv"]
        and term.args[1].args[0].op == "P"
    )


def _own_conditions(term: Term) -> list[Term]:
    args = term.args
    match term.op:
        case "inv" if _is_conditional(args[0]):
            return [relation(args[0].args[0], ">")]
        case "inv":
            return [relation(args[0], ">" if args[0].op == "P" else "!=")]
        case "log":
            return [relation(args[0], ">")]
        case "pow":
            return _power_conditions(term)
        case "asin":
            return [relation(args[0], ">=", -1), relation(args[0], "<=", 1)]
        case "gamma" | "digamma":
            return [call("defined", any_of(relation(args[0], ">"), _fractional(args[0])), term)]
        case "binomial" if whole(args[1]) is None:
            top, bottom = args
            cases = any_of(relation(top, ">", -1), _fractional(top), call("integer", bottom))
            return [call("defined", cases, term)]
        case "index":
            return [call("integer", index) for index in args]
        case "where":
            return list(conjuncts(args[1]))
    return []


def conditions(*terms: Term) -> list[Term]:
    """Return formulas that all hold just where `terms` are defined.

    Each is itself defined wherever those before it hold.
    """
    found: dict[Term, None] = {}
    seen: set[Term] = set()

    def visit(term: Term) -> None:
        if term in seen or not term.args or term.op == "P":
            return
        seen.add(term)
        if term.op == "defined":
            visit(term.args[0])
            own = []
        elif term.op == "ite":
            visit(term.args[0])
            branches = [all_of(*conditions(branch)) for branch in term.args[1:]]
            own = [call("ite", term.args[0], *branches)] * any(map(conjuncts, branches))
        elif term.op in ("sum", "product", "forall"):
            body, *bounds = term.args
            for bound in bounds:
                visit(bound)
            own = [call("integer", bound) for bound in bounds if bound.op != "infinity"]
            inner = [
                c for c in conditions(body) if c.op != "integer" or c.args[0].value != term.value
            ]
            own += [Term("forall", (condition, *bounds), term.value) for condition in inner]
        elif term.op in ("integral", "every"):
            own = []  # an integral left open is never evaluated; `every` includes its conditions
        else:
            for arg in term.args:
                visit(arg)
            own = _own_conditions(term)
        found.update(dict.fromkeys(c for c in own if not _is_plain(c)))

    for term in terms:
        visit(term)
    return list(found)


def _is_plain(condition: Term) -> bool:
    """Say whether a condition holds at sight."""
    if condition.op == "integer":
        return whole(condition.args[0]) is not None
    if condition.op in (">", ">=", "!=") and all(arg.op == "num" for arg in condition.args):
        return bool(condition.args[0].value > condition.args[1].value)
    return False
