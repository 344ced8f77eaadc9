"""What a document's laws and densities say of a step, under whatever letters it has for them.

f(x), p_X(x), P(X = x) and f(x_i; θ) all ask for the density of one variable. An answer must be
given all that the question is, apart from parameters that have no law of their own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from exact_bayes.checking.budget import TooHard
from exact_bayes.checking.context.facts import NAMES, Fact, names_in
from exact_bayes.checking.context.forms import Context, Sides
from exact_bayes.checking.language.hierarchy import Hierarchy
from exact_bayes.checking.language.notation import as_mean, events_of, letter_of
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.operators.probability import MOMENTS, NOTHING
from exact_bayes.exact.formula.reading.names import role_key
from exact_bayes.exact.formula.spelling import GREEK_NAMES
from exact_bayes.exact.formula.terms import (
    INFINITY,
    ONE,
    Term,
    add,
    bind,
    call,
    fresh,
    indices_of,
    parts,
    rebuilt,
    rewrite,
    substitute,
    var,
    where,
)

_LETTER = re.compile(
    r"(?P<letter>[pfP]|pi|Pr|bb\(P\))(?:_(?P<of>[A-Z#]|theta)(?:\|\w+)?)?(?:`[|;]1)?"
)
_MASSES = frozenset({"p", "P", "Pr", "bb(P)"})


def _root(term: Term) -> Term:
    return term.args[0] if term.op == "pow" and term.args[1] == ONE + 1 else term


def _key(term: Term) -> str:
    return letter_of(role_key(_root(term)))


@dataclass(frozen=True)
class DensityAsked:
    """The density of a variable at a value, and the value of each name that it is given."""

    letter: str
    variable: str
    value: Term
    given: dict[str, Term]
    indices: tuple[Term, ...] = ()


def _given(items: list[tuple[str, Term]]) -> dict[str, Term] | None:
    found = {}
    for name, item in items:
        own, value = item.args if item.op == "=" else (item, item)
        if _root(own).op not in NAMES:
            return None
        is_named = name and name[0] != "#" and item.op != "="
        found[letter_of(name) if is_named else _key(own)] = (
            _root(value) if own != _root(own) else value
        )
    return found


def question_in(part: Term) -> DensityAsked | None:
    """Return what a term asks for, if it is a density of one variable."""
    match = _LETTER.fullmatch(part.value) if part.op in ("apply", "density") else None
    if not match:
        return None
    named, given = match["of"], dict[str, Term]()
    if part.op == "apply":
        *marks, value = part.args
        own = marks[0] if marks else _root(value)
        if len(marks) != (named == "#") or (own.op not in NAMES and named in (None, "#")):
            return None
    else:
        slots, others = (side.args for side in part.args)
        found = _given([(slot.value, slot.args[0]) for slot in others])
        if len(slots) != 1 or found is None or slots[0].args[0].op == "label":
            return None
        value, given = slots[0].args[0], found
        own = var(slots[0].value.removesuffix("[]") or "?")
        if value.op == "=":
            own, value = value.args
        elif not slots[0].value or (match["letter"] == "P" and slots[0].value[0].isupper()):
            return None
        own = _root(value) if slots[0].args[1:] else own
        if own.op not in NAMES:
            return None
    if named == "theta" and _key(own) != "theta":
        named, given = None, given | {"theta": var("theta")}
    variable = letter_of(named) if named not in (None, "#") else _key(own)
    return DensityAsked(
        match["letter"], variable, value, given, indices_of(own) if own.op in NAMES else ()
    )


class Models:
    """Answers questions from the latest statements, and notes which of them it used."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.used: list[Fact] = []
        self.laws = [
            fact
            for fact in reversed(context.facts.statements)
            if fact.formula.op == "follows" and fact.formula.args[1].value in LAWS
            if _root(fact.formula.args[0]).op in NAMES
            and context.may_use(fact)
            and not fact.is_case
        ]

    def _fitted(self, formula: Term, own: dict[str, Term], given: dict[str, Term]) -> Term | None:
        """Return a formula at the values given, if it is given just what it needs."""
        names = {_key(p): p for p in parts(formula) if p.op in NAMES and "`" not in p.value}
        needed = (own.keys() | names.keys()) & self.context.modelled
        idle = given.keys() - own.keys() - names.keys()
        if (
            needed - given.keys() - self._constant(own)
            or not idle <= GREEK_NAMES - self.context.modelled
        ):
            return None
        names |= own
        return rewrite(formula, {names[key]: v for key, v in given.items() if key in names}.get)

    def _constant(self, own: dict[str, Term]) -> set[str]:
        """A Latin letter that a law is not said to be given, as n in Bin(n, θ), is a constant."""
        return {name for name in self.context.modelled - own.keys() if name in "abckmnp"}

    def law_of(
        self, variable: str, indices: tuple[Term, ...], given: dict[str, Term]
    ) -> Term | None:
        """Return the law of a variable or a member, at what it is given."""
        for fact in (fact for fact in self.laws if _key(fact.formula.args[0]) == variable):
            subject, law, items = fact.formula.args
            own, letters = _given([("", item) for item in items.args]), indices_of(_root(subject))
            if own is None or (letters and indices and len(letters) != len(indices)):
                continue
            pairs = dict(zip(letters, indices, strict=False))
            if any(a != b and a.op != "var" for a, b in pairs.items()) or (
                not indices and law.free & call("tuple", *letters).free
            ):
                continue
            values = {a.value: b for a, b in pairs.items() if a.op == "var"}
            own = {key: substitute(value, values) for key, value in own.items()}
            if found := self._fitted(substitute(law, values), own, given):
                self.used.append(fact)
                return found
        return None

    def _defined(self, asked: DensityAsked) -> Term | None:
        """Return the formula that an equation has given a density."""
        rules = (rule for rules in self.context.facts.rules.values() for rule in rules)
        usable = (
            r for r in rules if r.left.op in ("apply", "density") and self.context.may_use(r.fact)
        )
        for rule in sorted(usable, key=lambda rule: rule.fact.time)[::-1]:
            own = question_in(rule.left) if rule.right.op != "follows" else None
            if not own or own.variable != asked.variable or _root(own.value).op not in NAMES:
                continue
            is_alike = own.letter == asked.letter or {own.letter, asked.letter} <= _MASSES
            if not (is_alike or not asked.letter) or rule.right.ops & {"density", "diff"}:
                continue
            if own.value != _root(own.value) and asked.value == _root(asked.value):
                continue
            hidden = fresh("value", rule.right, asked.value)
            formula = rewrite(rule.right, {_root(own.value): hidden}.get)
            if hidden.value in formula.free and (
                found := self._fitted(formula, own.given, asked.given)
            ):
                self.used.append(rule.fact)
                value = _root(asked.value) if own.value != _root(own.value) else asked.value
                return substitute(found, {hidden.value: value})
        return None

    def density(self, asked: DensityAsked, is_event: bool = False) -> Term | None:
        """Return the density that is asked for. Only a discrete law gives that of an event."""
        if found := self._defined(asked):
            return found
        law = self.law_of(asked.variable, asked.indices, asked.given)
        is_fit = law and (LAWS[law.value].discrete or not is_event)
        return call("pdf", asked.value, law) if law and is_fit else None

    def _sole(self, part: Term) -> tuple[Term, Term, dict[str, Term]] | None:
        """Return a mean or a probability given nothing, its variable, and what it was given."""
        if part.op in MOMENTS:
            items = [item for item in part.args[-1].args if item.op != "label"]
            bare = rebuilt(part, (*part.args[:-1], NOTHING))
            if len(items) < len(part.args[-1].args):
                return None
        elif (
            part.op == "density"
            and part.value == "P"
            and events_of(rebuilt(part, (part.args[0], NOTHING)))
        ):
            items, bare = (
                [s.args[0] for s in part.args[1].args],
                rebuilt(part, (part.args[0], NOTHING)),
            )
        else:
            return None
        given = _given([("", item) for item in items])
        if given is None or any(p.op in MOMENTS for p in parts(call("tuple", *bare.args))):
            return None
        names = {
            p for p in parts(bare) if p.op in NAMES and "`" not in p.value and _key(p) not in given
        }
        random = {p for p in names if p.value[0].isupper() or role_key(p) in self.context.random}
        if not random and part.op in MOMENTS:
            random = {p for p in names if _key(p) in self.context.modelled}
        is_bound = any("`" in name for p in random for name in p.free - bare.free)
        return (bare, random.pop(), given) if len(random) == 1 and not is_bound else None

    def moment(self, part: Term) -> Term | None:
        """Return a mean or a probability of one variable that has a law, given its parameters."""
        if not (found := self._sole(part)):
            return None
        bare, variable, given = found
        law = self.law_of(_key(variable), indices_of(variable), given)
        if law is None:
            return None
        own = var("Own")
        model = Hierarchy([call("follows", own, law, NOTHING)], {})
        value = model.applied(
            _lowered_names(rewrite(bare, {variable: own}.get), given), frozenset({"Own"})
        )
        if "Own" in value.free:
            return None
        value = rewrite(value, {var(f"`{key}"): v for key, v in given.items()}.get)
        is_random = any(
            name[0].isupper() or name in self.context.random for name in names_in(*given.values())
        )
        return value if is_random else where(value, *model.needs())

    def total(self, part: Term, like: list[Term]) -> Term | None:
        """Return a mean or a probability as a total against a density that an equation gives."""
        found = self._sole(part)
        mean = found and (found[0] if found[0].op == "expect" else as_mean(found[0]))
        if not (found and mean) or not like:
            return None
        _, variable, given = found
        x = fresh(_key(variable), part)
        weight = self._defined(DensityAsked("", _key(variable), x, given))
        if weight is None or (like[0].op != "integral" and "ite" in weight.ops):
            return None
        body = rewrite(mean.args[0], {variable: x}.get) * weight
        if "ite" in weight.ops:
            return bind("integral", body, x, -INFINITY, INFINITY)
        # Where the density adds up to 1, it is all there. A general multiple of the rest cancels.
        totals = (bind(like[0].op, each, x, *like[0].args[1:]) for each in (body, weight))
        return add(next(totals), var(f"`end{len(self.used)}") * (next(totals) - 1))


def _lowered_names(term: Term, given: dict[str, Term]) -> Term:
    """Hide what a mean is given, which is constant in it."""
    return rewrite(
        term, lambda p: var(f"`{_key(p)}") if p.op in NAMES and _key(p) in given else None
    )


def by_models(sides: Sides, context: Context) -> Iterator[tuple[Sides, list[Fact]]]:
    """Yield the sides with their densities written out, and then their means too."""
    whole = call("tuple", *sides)
    found = list(parts(whole))
    questions = {part: asked for part in found if (asked := question_in(part))}
    has_means = any(part.op in MOMENTS or events_of(part) for part in found)
    if not (questions or has_means):
        return
    models = Models(context)
    weighted = {
        q.variable for part, q in questions.items() if part.op == "density" and q.letter != "f"
    }

    def density(part: Term) -> Term | None:
        asked = questions.get(part)
        if not asked or (part.value == "f" and part.op == "apply" and asked.variable in weighted):
            return None
        return models.density(
            asked,
            is_event=bool(events_of(rebuilt(part, (part.args[0], NOTHING))))
            if part.op == "density"
            else False,
        )

    like = [part for part in found if part.op in ("sum", "integral") and part.free <= whole.free]
    for rule in (density, lambda p: density(p) or models.moment(p) or models.total(p, like))[
        : 1 + has_means
    ]:
        models.used = []
        with suppress(TooHard):
            left, right = rewrite(whole, rule).args
            if models.used:
                yield (left, right), models.used
