"""Checking one claim, and the converse question: finding a model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from sympy.logic.boolalg import Boolean

from exact_bayes.checking.decide import decide
from exact_bayes.checking.language.events import Events
from exact_bayes.checking.outcome import Problem
from exact_bayes.checking.readings import under_each_reading
from exact_bayes.checking.session import DEFAULT_SECONDS, Session, read_seconds
from exact_bayes.checking.verdict import ModelSearch, Verdict, exact_text, verdict_of
from exact_bayes.data.reading import is_collection
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.operators.probability import chance
from exact_bayes.exact.formula.terms import FALSE, Term, relation
from exact_bayes.exact.limits import require_at_most

#: A claim or a premise: text, LaTeX or an unevaluated SymPy relation.
Assertion: TypeAlias = str | Boolean
#: One statement, several, or text with one on each line.
Assertions: TypeAlias = Assertion | Iterable[Assertion]

_GIVEN = re.compile(r"^\s*given\s", re.IGNORECASE)
_MOST_REGULAR_EVENTS = 8


def as_list(given: Any) -> list[Any]:
    """Return one statement, or several, as a list. Blank text is skipped."""
    if isinstance(given, (str, list)):
        sources = given.splitlines() if isinstance(given, str) else given
    elif isinstance(given, Mapping):
        raise InputError('Premises are statements, as in ["x > 0", "n integer"], not a mapping.')
    else:
        sources = [] if given is None else list(given) if is_collection(given) else [given]
    return [
        " " * word.end() + s[word.end() :]
        if isinstance(s, str) and (word := _GIVEN.match(s))
        else s
        for s in sources
        if not isinstance(s, str) or s.strip()
    ]


def check(claim: Assertion, given: Assertions = (), *, timeout: float = DEFAULT_SECONDS) -> Verdict:
    """Prove a claim about real numbers or probabilities, or refute it with an exact counterexample.

    A claim is about the cases in which the premises hold and every term is defined; the verdict
    lists the conditions that this adds. If there is no such case, that is an error.

    Parameters
    ----------
    claim
        Text, LaTeX or an unevaluated SymPy relation.
    given
        One premise or several, in the same forms.
    timeout
        The seconds after which the verdict is "undecided".

    Examples
    --------
    >>> check("P(A|B) = P(B|A) * P(A) / P(B)")
    proved where P(B) > 0 and P(A) > 0: P(A|B) = P(B|A) * P(A) / P(B)
      by normal form
    >>> check("log(x) < x - 1", given="x > 0").counterexample["x"]
    1
    """
    seconds, premises = read_seconds(timeout), as_list(given)

    def run(flipped: frozenset[str], doubts: dict[str, str]) -> list[Verdict]:
        return [_verdict(Session(flipped=flipped, doubts=doubts, seconds=seconds), claim, premises)]

    return under_each_reading(run)[0]


def _verdict(session: Session, claim: Any, premises: list[Any]) -> Verdict:
    (formula,) = session.prepared(*session.statements([*premises, claim], len(premises)))
    text = " ".join(claim.split()) if isinstance(claim, str) else exact_text(claim)
    outcome = session.decide(formula, [formula])
    if outcome.status == "vacuous":
        raise InputError(
            f"The claim {text:.200} is never defined: {session.why_undefined(formula)}."
        )
    tree = session.last_tree
    if tree and (tree.kind, tree.value) == ("chain", "≈"):
        verdict = session.verdict(text, formula, outcome, is_rounding=True)
        return session.with_figures(
            verdict, *((session.number(side), side) for side in tree.children)
        )
    return session.verdict(text, formula, outcome)


def _every_atom_possible(premises: list[Term]) -> list[Term]:
    events = Events.of(premises)
    require_at_most(len(events.names), _MOST_REGULAR_EVENTS, "events in a regular model")
    return [relation(chance(events.event_of(atom)), ">") for atom in events.in_table_order()]


def find_model(
    constraints: Assertions, *, regular: bool = False, timeout: float = DEFAULT_SECONDS
) -> ModelSearch:
    """Find exact probabilities, and values of any variables, that meet all the constraints.

    The search may instead prove that there are none.

    Parameters
    ----------
    constraints
        One statement or several, as for the premises of `check`.
    regular
        Whether every atom must have a positive probability.
    timeout
        The seconds after which the search is "undecided".

    Examples
    --------
    >>> search = find_model(["A ⊥ B", "P(A) = 1/2", "P(A or B) = 2/3"])
    >>> search.status, search.model.value("P(B)")
    ('found', 1/3)
    """
    session, sources = Session(seconds=read_seconds(timeout)), as_list(constraints)
    if not sources:
        raise InputError("There are no constraints to meet.")
    session.statements(sources, len(sources))
    session.require_one_reading()
    session.prepared()
    premises = session.known + (_every_atom_possible(session.known) if regular else [])
    if regular and (network := session.recoding.network):
        entries = (network.entry(*place) for place in network.places(network.parents))
        premises += [relation(e, op, end) for e in entries for op, end in ((">", 0), ("<", 1))]
    outcome = decide(Problem(tuple(premises), (), FALSE, needs_case=False), session.seconds)
    verdict = verdict_of("", outcome.under(session.recoding))
    if verdict.status == "undecided":
        return ModelSearch("undecided", tried=verdict.tried)
    status = "impossible" if verdict.status == "proved" else "found"
    return ModelSearch(status, verdict.counterexample, verdict.method)  # type: ignore[arg-type]
