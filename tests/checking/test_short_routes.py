"""Each short route beside the general one that it stands in for."""

import itertools
import operator

import pytest
import sympy as sp
from flint import fmpq
from hypothesis import assume, given, settings
from hypothesis import strategies as some

from exact_bayes.checking.budget import Budget
from exact_bayes.checking.deriving.plain import expression
from exact_bayes.checking.deriving.shorthand import read_short
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.language.order import Order, has_case
from exact_bayes.checking.session import Session
from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.symbolic import Converter
from exact_bayes.exact.formula.terms import PI, add, call, inv, mul, num, power, relation, var
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.precision import working

_ATOMS = some.sampled_from(
    [*"abcivxXXXYT1230", "0.5", "12", "beta", "gamma", "mu", "e", "x_1", "2e"]
)
_SIGNS = some.sampled_from([" + ", " - ", "-", "*", "/", "^", "**", " ", "", " / ", "^-"])
_HEADS = some.sampled_from(
    ["", "", "-", "E", "Var", "exp", "log", "sqrt", "sd", "p", "M_X", "H", "a"]
)
_RELATIONS = some.sampled_from([" < ", "<=", ">", " >= ", " = ", "<-", "->"])
_TEXTS = some.recursive(
    _ATOMS,
    lambda inner: (
        some.builds("{}{}{}".format, inner, _SIGNS, inner)
        | some.builds("{}({})".format, _HEADS, inner)
        | some.builds("P({}{}{})".format, inner, _RELATIONS, inner)
        | some.builds("{}({} | X > {})".format, some.sampled_from(["E", "Var"]), inner, inner)
    ),
    max_leaves=5,
)
_LAWS = some.sampled_from(
    ["X ~ N({}, v)", "x ~ beta({}, b)", "X~Exp({})", "X ~ Gamma(2, scale={})", "X ~ t({})"]
)


@settings(max_examples=400)
@given(
    _TEXTS, _LAWS, _ATOMS | _TEXTS, some.none() | some.tuples(_ATOMS, _RELATIONS, _ATOMS | _TEXTS)
)
def test_short_text_is_read_as_the_grammar_reads_it(target, law, parameter, bound):
    premises = [law.format(parameter), *(["".join(bound)] if bound else [])]
    try:
        short = read_short(target, premises)
    except ExactBayesError:
        with pytest.raises(ExactBayesError):
            Session().statements([*premises, target], len(premises), is_number=True)
        return
    if short:
        session = Session()
        read = session.statements([*premises, target], len(premises), is_number=True)
        session.require_one_reading()
        assert short == session.premises + read


_NUMBERS = some.sampled_from([num(k, 2) for k in (-2, -1, 1, 2, 3, 4, 6, 16)] + [num(2, 3)])
_POSITIVE = some.sampled_from(
    [num(1, 2), num(2), num(3), num(2, 3), num(5, 2), PI, *map(var, "abx")]
)
_TERMS = some.recursive(
    _POSITIVE | _NUMBERS,
    lambda inner: (
        some.builds(add, inner, inner)
        | some.builds(mul, inner, inner, inner)
        | some.builds(operator.sub, inner, inner)
        | some.builds(inv, inner)
        | some.builds(power, inner | _POSITIVE, _NUMBERS | inner)
        | some.builds(
            call, some.sampled_from(["exp", "log", "gamma", "erf", "atan", "abs", "sign"]), inner
        )
    ),
    max_leaves=7,
)


@settings(max_examples=400)
@given(_TERMS)
def test_an_assembled_expression_is_sympys_own(term):
    try:
        with working(64):
            point = Point({"a": fmpq(7, 5), "b": fmpq(3, 11), "x": fmpq(13, 7)})
            needs = conditions(Lowering(Budget(1))(term))
            assume(all(map(Evaluator(point, Budget(1)).truth, needs)))
        expected = Converter(sp.Symbol)(term)
    except (ExactBayesError, Undefined):
        return
    assert sp.srepr(expression(term)) == sp.srepr(expected)
    assert expression(term) == expected


_SIDES = some.sampled_from([*map(var, "ab"), num(0), num(1)])
_BOUNDS = some.builds(relation, _SIDES, some.sampled_from(["<", "<=", ">", ">="]), _SIDES)
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@given(some.lists(_BOUNDS, max_size=4), _BOUNDS)
def test_order_agrees_with_every_arrangement_of_two_numbers(premises, claim):
    def holds(bound, at):
        return _COMPARE[bound.op](*(at.get(str(side), side.value) for side in bound.args))

    grid = [fmpq(k, 3) for k in range(-2, 6)]
    points = ({"a": a, "b": b} for a, b in itertools.product(grid, grid))
    cases = [at for at in points if all(holds(premise, at) for premise in premises)]
    if has_case(premises, Budget(1)):
        assert cases
        assert Order(premises).entail(claim) == all(holds(claim, at) for at in cases)
