"""From a term as it was read to one in the few operators that proofs and searches work with."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.language.calculus import derivative
from exact_bayes.checking.language.gradients import gradient_terms
from exact_bayes.checking.language.integrals import by_substitution, diverges, of_kernels, of_waves
from exact_bayes.checking.language.limits import limit
from exact_bayes.checking.language.pieces import by_cases
from exact_bayes.checking.language.scaling import by_scaling
from exact_bayes.checking.language.series import infinite_sum
from exact_bayes.checking.language.tails import with_tails
from exact_bayes.exact.errors import LimitError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operator import Sort
from exact_bayes.exact.formula.operators.table import OPERATORS
from exact_bayes.exact.formula.terms import (
    INFINITY,
    SUFFICIENT,
    ZERO,
    Term,
    all_of,
    call,
    conjuncts,
    rebuilt,
    relation,
    substitute,
    where,
)

#: Marks an `exists` of a mean that is written out, and so holds just where that is defined.
CONVERGES = "converges"
_INCOMPLETE = ("uppergamma", "betainc_regularized")


@dataclass
class Lowering:
    """Writes out definitions, takes derivatives and, if it `closes`, finds closed forms."""

    budget: Budget
    closes: bool = True
    #: The conditions that a closed form needs, and that its term may do without.
    sufficient: set[Term] = field(default_factory=set)
    _known: dict[Term, Term] = field(default_factory=dict)

    def __call__(self, term: Term) -> Term:
        """Return a term that equals `term` wherever it is defined."""
        if not term.args:
            return term
        if term not in self._known:
            self._known[term] = self.lowered(rebuilt(term, tuple(map(self, term.args))))
        return self._known[term]

    def lowered(self, term: Term) -> Term:
        """Lower a term whose arguments have been lowered."""
        if definition := OPERATORS[term.op].definition:
            return self(definition(*term.args))
        if term.op == "diff" and term.args[1].sort is not Sort.MATRIX:
            return self._derivative(term)
        if (term.op, term.value) == ("where", SUFFICIENT):
            self.sufficient.update(set(conditions(term)) - set(conditions(term.args[0])))
            self.sufficient.update(conjuncts(term.args[1]))
        if (term.op, term.value) == ("exists", CONVERGES):
            return all_of(*conditions(*term.args))
        if term.op == "pdf":
            return self._density(*term.args)
        with suppress(TooHard):
            if self.closes and term.op == "integral":
                return self(by_cases(term))
        with suppress(TooHard, OutOfTime, LimitError):
            if term.op == "gradient":
                return self._gradient(*term.args)
            if term.op == "extreme" and term.args[1].value == "lim" and self.closes:
                return self._noted(limit(term), term, is_exact=False)
            if self.closes and term.op == "integral":
                value = self._integral(term)
                return self._noted(value, term, value.ops.isdisjoint(_INCOMPLETE))
            if self.closes and term.op == "sum" and term.args[2] == INFINITY:
                return self._noted(infinite_sum(term), term)
        return term

    def _density(self, point: Term, named: Term) -> Term:
        """A law's density is given on its support only."""
        law = LAWS[named.value]
        inside = law.inside(point, *named.args)
        return where(self(law.density(point, *named.args)), *law.needs(*named.args), *inside)

    def _noted(self, value: Term, term: Term, is_exact: bool = True) -> Term:
        body = term.args[0]
        if ("add" in body.ops or not is_exact) and not diverges(
            value
        ):  # what its parts need, the whole may not
            self.sufficient.update(set(conditions(value)) - set(conditions(term)))
        return value

    def _derivative(self, term: Term) -> Term:
        """A derivative is defined only where its body is."""
        body, at = term.args
        try:
            slope = derivative(body, term.value, keeps_unknown=True)
        except TooHard:
            return term
        value = substitute(where(slope, *conditions(body)), {term.value: at})
        own = conditions(substitute(body, {term.value: at}))
        if body.ops & {"binomial", "rgamma"}:
            self.sufficient.update(set(conditions(value)) - set(own))
        return value

    def _gradient(self, at: Term, slope: Term) -> Term:
        body, name = slope.args[0], slope.value
        terms = list(gradient_terms(body, name)) or [call("matmul", ZERO, at)]
        return substitute(where(call("matsum", *terms), *conditions(body)), {name: at.args[0]})

    def _integral(self, term: Term) -> Term:
        body, low, high = term.args
        for method in (of_kernels, with_tails, by_substitution, of_waves, by_scaling):
            with suppress(TooHard):
                value = method(body, term.value, low, high, self.budget)
                if diverges(value):
                    return where(ZERO, call("defined", relation(ZERO, ">"), term))
                return where(value, *conditions(low, high))
        raise TooHard
