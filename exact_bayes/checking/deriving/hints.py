"""Why a target may have been given no value, and what to write instead."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from exact_bayes.checking.budget import Budget, TooHard
from exact_bayes.checking.deriving.question import Question
from exact_bayes.checking.language.distributions import data_in, with_entries
from exact_bayes.checking.language.hierarchy import Hierarchy
from exact_bayes.checking.language.listings import listed_values, rows_of
from exact_bayes.checking.totals import case_of
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.laws.joint import JOINT_LAWS
from exact_bayes.exact.formula.laws.table import law_spelt
from exact_bayes.exact.formula.operator import stem_of
from exact_bayes.exact.formula.reading.keywords import usage
from exact_bayes.exact.formula.terms import all_of, call, conjuncts, parts


def _of_laws(question: Question) -> Iterator[str]:
    session, lowered = question.session, question.lowered
    laws = [part for part in parts(call("tuple", *session.premises)) if part.op == "follows"]
    model = Hierarchy(with_entries(session.premises, len(session.premises)), session.sizes)
    random = {part.args[0].value for part in parts(lowered) if part.op == "random"}
    lawless = sorted(random - call("tuple", *session.premises).free - model.variables.keys())
    names = (law.args[1].value for law in laws)
    if unknown := [name[:-1] for name in names if name[1:].endswith("?")]:
        meant = law_spelt(unknown[0])
        yield f"write {usage(meant)}" if meant else f"the law {unknown[0]} is not known"
    elif lowered.ops & {"integral", "infinity"}:
        yield "no closed form was found for a sum or an integral in it"
    elif wholes := sorted(name for name in random if f"{name}1" in model.variables):
        yield f"{wholes[0]} is a vector; ask about one entry, such as {wholes[0]}1"
    elif laws and lawless:
        yield f"{lawless[0]} is read as random; if it is not, give `{lawless[0]} constant`"
    elif any(law.args[1].value in JOINT_LAWS for law in laws) and len(model.premises) < len(laws):
        yield "list the entries of a vector's parameter, as in Dirichlet(a, b, c)"
    elif laws[1:] and lowered.ops & {"density", "expect"}:
        try:
            model.ordered(frozenset(model.variables))
        except TooHard:
            yield "the laws do not fix the joint one; say what is independent, as in z ⊥ y | theta"


def _of_values(question: Question) -> Iterator[str]:
    stated = conjuncts(all_of(*question.session.premises))
    rows, listed = rows_of(stated), listed_values(stated, {})
    for row in (row for row in rows if not (row.given or row.names[1:] or row.names[0] in listed)):
        cases = (case for other in rows for case in (other.given, *other.premises))
        values = {str(value) for case in cases for name, value in case if name == row.names[0]}
        if len(values) > 1:
            yield f"{row.names[0]} may have other values, as its chances add up to {row.total}"


def _of_totals(question: Question) -> Iterator[str]:
    data = data_in(question.known) if question.session.has_laws else {}
    totals = [side for side in data if side.op == "sum"]
    if totals and "follows" not in all_of(*question.known).ops:
        with suppress(TooHard, LimitError):
            if not case_of(question.known, [], data, Budget(1)):
                yield f"no sample was found in which {totals[0]} is {data[totals[0]]}"


def hints(question: Question) -> Iterator[str]:
    """Yield notes on a target whose value was not found."""
    calls = (part for part in parts(question.lowered) if part.op == "apply")
    if names := sorted({stem_of(part.value) for part in calls} - {""}):
        yield f"{names[0]} is read as an unknown function"
    for source in (_of_laws, _of_values, _of_totals):
        yield from source(question)
