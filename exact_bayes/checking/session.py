"""One claim, or one derivation, in the making: its names, its premises and its time limit."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from exact_bayes.checking import calls
from exact_bayes.checking.budget import Budget, OutOfTime, TooHard
from exact_bayes.checking.decide import decide
from exact_bayes.checking.language.distributions import stated_in, with_one_exponential
from exact_bayes.checking.language.evaluate import Evaluator, Point
from exact_bayes.checking.language.lowering import Lowering
from exact_bayes.checking.language.preparing import prepare
from exact_bayes.checking.language.randomness import places_of, spread_in
from exact_bayes.checking.language.recoding import Recoding
from exact_bayes.checking.outcome import Outcome, Problem
from exact_bayes.checking.totals import proved_by_totals
from exact_bayes.checking.verdict import Verdict, verdict_of
from exact_bayes.exact.errors import InputError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.grammar.parser import parse
from exact_bayes.exact.formula.latex import is_latex
from exact_bayes.exact.formula.laws.table import LAWS
from exact_bayes.exact.formula.macros import Macros
from exact_bayes.exact.formula.printed import Printed
from exact_bayes.exact.formula.reading.formulas import Scope, Typed, printed_side
from exact_bayes.exact.formula.reading.keywords import needs_of
from exact_bayes.exact.formula.reading.letter_e import LetterE
from exact_bayes.exact.formula.reading.products import Words
from exact_bayes.exact.formula.spelling import name_key
from exact_bayes.exact.formula.statement import refuse_judged
from exact_bayes.exact.formula.symbolic import assumptions, from_sympy
from exact_bayes.exact.formula.terms import FALSE, Term, all_of, conjuncts, parts, relation, var
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.formula.values import Undefined
from exact_bayes.exact.limits import require_at_most
from exact_bayes.exact.literals import exact_floats
from exact_bayes.exact.numbers import read_positive
from exact_bayes.exact.precision import working

DEFAULT_SECONDS = 10
MAX_SECONDS = 86_400
MAX_PREMISES = 1000
#: Readings that are only tried after a refutation. The second is followed by a name.
_PRODUCTS, _SIZE = "words that may be products", "a sample of the size "
_CONSTANT_NOTES = {"pi": "3.14159...", "e": "2.71828..."}


def read_seconds(timeout: object) -> float:
    """Read a time limit."""
    if type(timeout) is int and 0 < timeout <= MAX_SECONDS:
        return float(timeout)
    seconds = read_positive(timeout, "the timeout, in seconds,")
    require_at_most(int(seconds), MAX_SECONDS, "seconds in a timeout")
    return float(seconds)


def rounding_note(printed: Printed, value: Term, seconds: float) -> tuple[str | None, bool]:
    """Return the right figure for a constant, and whether the printed one is its truncation."""
    bits = 256 + 4 * printed.count.bit_length() + 4 * printed.decimals
    with working(min(bits, 20_000)), suppress(TooHard, Undefined, OutOfTime):
        number = Evaluator(Point(), Budget(seconds)).value(value)
        return printed.corrected(number), printed.truncates(number)
    return None, False


@dataclass
class Session(Scope):
    """A scope that decides claims under its premises."""

    seconds: float = DEFAULT_SECONDS
    #: The time that went on preparing the next decision.
    spent: float = 0.0
    #: The premises as they were read, and as `prepared` last lowered them.
    premises: list[Term] = field(default_factory=list)
    known: list[Term] = field(default_factory=list)
    #: The members of families that `let` has set.
    members: dict[Term, Term] = field(default_factory=dict)
    macros: Macros = field(default_factory=Macros)
    #: What a derivation supposes at the line that is being read.
    supposed: list[Term] = field(default_factory=list)
    #: The names of the user's SymPy symbols.
    symbols: set[str] = field(default_factory=set)
    words: Words = field(default_factory=Words)
    letter_e: LetterE = field(default_factory=LetterE)
    #: The undeclared small letters whose variance or covariance `prepared` last met.
    spread: set[str] = field(default_factory=set)
    #: The definitions of variables that were put in, and taken out of the premises.
    definitions: tuple[Term, ...] = ()
    last_tree: Node | None = None
    lowering: Lowering = field(default_factory=lambda: Lowering(Budget(0)))
    recoding: Recoding = field(default_factory=Recoding)
    results: dict[str, Term | Mapping[str, Term]] = field(default_factory=dict)

    def result(self, node: Node) -> Term | Mapping[str, Term] | None:
        """Return the value of a call to the rest of the package, if the node is one."""
        if node.kind != "call" or node.value not in calls.names_for(node.text):
            return None
        return calls.evaluate(node, self, self.seconds, self.results)

    def reads_summaries(self) -> bool:
        """Claims are about laws."""
        return True

    def derivative(self, node: Node) -> Term:
        """Return a derivative, unless a premise ties its variable to another."""
        term = super().derivative(node)
        for slope in (part for part in parts(term) if part.op == "diff"):
            body, by = slope.args
            for premise in (p for each in self.premises + self.supposed for p in conjuncts(each)):
                others = (premise.free & body.free) - by.free
                if (
                    premise.op == "="
                    and by.free & premise.free
                    and (others or "P" in premise.ops & body.ops)
                ):
                    raise node.error(
                        f"a derivative holds all else fixed, but the premise {premise} does not. "
                        "Write the expression out, or name it with `let`."
                    )
        return term

    def prepared(self, *terms: Term) -> list[Term]:
        """Return terms as proofs and searches take them, and make the premises so too."""
        self.lowering.budget = Budget(self.seconds / 2)
        self.spread = set(filter(str.islower, spread_in(terms))) - self.declared.keys()
        members = self.members.items() if any("index" in term.ops for term in terms) else ()
        premises = [*self.premises, *(relation(member, "=", value) for member, value in members)]
        lowered, self.recoding = prepare([*premises, *terms], len(premises), self, self.lowering)
        if self.definitions:
            self.recoding = replace(self.recoding, definitions=self.definitions)
        self.spent = min(self.seconds / 2, self.seconds / 2 - self.lowering.budget.left)
        self.known = lowered[: len(lowered) - len(terms)]
        rest = lowered[len(self.known) :]
        return list(map(with_one_exponential, rest)) if self.has_laws else rest

    @property
    def has_laws(self) -> bool:
        """Whether a premise gives a variable's law."""
        return any("follows" in premise.ops for premise in self.premises)

    def names_in(self, sources: Iterable[Any]) -> set[str]:
        """Return the words of the plain texts among `sources`, which LaTeX must then keep whole."""
        texts = (s for s in sources if isinstance(s, str) and not is_latex(s))
        return {word for text in texts for word in re.findall(r"[A-Za-z]+\b(?!\()", text)}

    def trees_of(
        self,
        texts: Mapping[int, str],
        functions: Collection[str] = (),
        names: Collection[str] = (),
        guard: Callable[[int], AbstractContextManager[None]] = lambda _: nullcontext(),
    ) -> dict[int, Node]:
        """Return the trees of formulas that share their names, each parsed inside its `guard`."""
        known = {*names, *self.symbols, *self.names_in(texts.values())}
        trees: dict[int, Node] = {}

        def read(keys: Iterable[int], products: Set[str]) -> None:
            for key in keys:
                with guard(key):
                    called = {*functions, *calls.names_for(texts[key])}
                    trees[key] = parse(texts[key], called, known - products, self.macros, products)

        read(texts, set())
        self.words.take(trees.values())
        products = self.words.doubtful() if _PRODUCTS in self.flipped else set()
        if products := (products | self.words.products()) - {*names, *self.symbols}:
            read(list(trees), products)
        self.survey.alone |= set(map(name_key, (*names, *self.symbols)))
        self.survey.take(trees.values())
        if "e" in self.words.names - {*names, *self.symbols}:
            self.letter_e.take(trees.values())
            self.shadowed |= {"e"} if self.letter_e.is_error() else set()
        return trees

    def adopt(self, source: sp.Basic) -> Term:
        """Return a SymPy object as a term. What its symbols were declared to be is a premise."""
        names = {symbol.name for symbol in source.free_symbols if isinstance(symbol, sp.Symbol)}
        self.symbols |= names
        self.shadowed |= names
        self.premises += [p for p in assumptions(source) if p not in self.premises]
        members = {(str(each.base), len(each.indices)) for each in source.atoms(sp.Indexed)}
        if clash := [
            n
            for n in names
            if (name_key(n).rstrip("0123456789"), 1) in members and n[-1].isdecimal()
        ]:
            raise InputError(f"{clash[0]} may be a member of a family. Write it as an Indexed.")
        self.survey.families |= members
        return from_sympy(exact_floats(source))

    def statements(
        self, sources: Sequence[Any], premises: int, is_number: bool = False
    ) -> list[Term]:
        """Read text or SymPy relations, of which the first `premises` become premises.

        If it `is_number`, the last is no relation but a term.
        """
        require_at_most(premises, MAX_PREMISES, "premises")
        read: dict[int, Term] = {}
        for place, source in enumerate(sources):
            refuse_judged(source)
            is_term = is_number and place == premises and isinstance(source, sp.Expr)
            if is_term or (isinstance(source, sp.logic.boolalg.Boolean) and not source.is_Symbol):
                read[place] = self.adopt(source)
            elif not isinstance(source, str):
                raise InputError(
                    f"A claim or premise is text or a SymPy relation, not {source!r:.60}."
                )
        trees = self.trees_of({p: source for p, source in enumerate(sources) if p not in read})
        last = self.last_tree = trees.get(len(sources) - 1)
        if (
            last
            and last.kind == "given"
            and last.children[0].kind != "independent"
            and premises < len(sources)
        ):
            trees[premises], inline = self.last_tree, _ = last.children  # "claim given premise"
            trees[-1] = inline
        for place, tree in trees.items():
            if place < premises:
                self.declare(tree)
        self.premises += [self.premise(trees[-1])] if -1 in trees else []
        self.premises += [
            read.get(place) or self.premise(trees[place]) for place in range(premises)
        ]
        for size in (doubt.removeprefix(_SIZE) for doubt in self.flipped if _SIZE in doubt):
            self.sizes = {family: var(size) for family, _ in self.survey.families} | self.sizes
        reader = self.number if is_number else self.formula
        return [read.get(p) or reader(trees[p]) for p in range(premises, len(sources))]

    def require_one_reading(self) -> None:
        """Refuse text that has two readings, where no verdict could be shared by them."""
        if advice := [advice for advice in self.doubts.values() if advice]:
            raise InputError(f"This has two readings. {advice[0]}")

    def decide(self, goal: Term, assumed: Sequence[Term], more: Sequence[Term] = ()) -> Outcome:
        """Decide a goal where the premises and `more` hold, and `assumed` are defined.

        The outcome is vacuous only if `assumed` or `more` are to blame.
        """
        budget, self.spent = Budget(self.seconds - self.spent), 0.0
        problem = Problem((*self.known, *more), tuple(assumed), goal)
        outcome = proved_by_totals(problem, budget) if self.has_laws else None
        outcome = outcome or decide(problem, budget.left)
        if outcome.status == "vacuous":
            self.require_consistent(max(budget.left, 0.1))
            if needs := self.lowering.sufficient.intersection(conditions(*assumed)):
                return Outcome("undecided", (f"a closed form, which needs {all_of(*needs)}",))
        return outcome.under(self.recoding)

    def require_consistent(self, seconds: float) -> None:
        """Refuse premises that provably cannot all hold."""
        problem = Problem(tuple(self.known), (), FALSE, needs_case=False)
        if self.premises and decide(problem, seconds).status == "proved":
            listed = "; ".join(str(part) for p in self.premises for part in conjuncts(p))
            laws = (p.args[1].value for p in stated_in(self.premises, "follows"))
            needs = "".join(f" {needs_of(LAWS[name])}" for name in sorted(LAWS.keys() & laws))
            raise InputError(
                f"The premises contradict each other, or are never defined: {listed:.400}. "
                "Anything would follow from them, so drop or weaken one." + needs
            )

    def why_undefined(self, *terms: Term) -> str:
        """Say what terms need that the premises rule out."""
        needs = conditions(*terms)
        divides = any(need.op == "!=" for need in needs) and all(n.op == "!=" for n in needs)
        cause = "it divides by zero: it needs" if divides else "it needs"
        return f"{cause} {all_of(*needs)!s:.300}, which never holds" + " under the premises" * bool(
            self.premises
        )

    def verdict(
        self, text: str, claim: Term, outcome: Outcome, *, is_rounding: bool = False
    ) -> Verdict:
        """Return the verdict, with notes on how the claim was read.

        A claim that `is_rounding` was typed with `≈`, so its two bounds are not shown as parts.
        """
        notes = [
            f"{name} is read as the constant {_CONSTANT_NOTES[name]}"
            for name in sorted(self.constants_read)
        ]
        if outcome.status == "refuted":
            if outcome.sides and outcome.failing and claim.op in ("and", "or") and not is_rounding:
                notes.append(f"the part that fails: {outcome.failing}")
            notes += self._hints(claim, outcome)
        elif outcome.status == "proved" and self.spread and not self.has_laws:
            notes += [
                f"{name} is read as a constant; if it is not, give `{name} random`"
                for name in sorted(self.spread & places_of([*self.known, claim])[1])
            ]
        return verdict_of(text, outcome, notes)

    def _hints(self, claim: Term, outcome: Outcome) -> Iterable[str]:
        for name in sorted(claim.free & self.words.doubtful())[:1]:
            product = "*".join(name)
            yield f"{name} is read as one symbol; for the product, write {product}"
            # What holds of any number holds of a product, so only a refutation is in doubt.
            self.doubts[_PRODUCTS] = f"For a product, write {product}; for one symbol, `{name}`."
        loose = claim.free & self.words.names - all_of(*self.premises).free - self.sizes.keys()
        if "n" in claim.free - self.words.names and self.has_laws and len(loose) == 1:
            (size,) = loose
            self.doubts[_SIZE + size] = f"Say how large the sample is, as in y_1, ..., y_{size}."
        random = {p.args[0].value for p in parts(claim) if p.op == "random"} - self.declared.keys()
        if any(map(str.isupper, random)):
            for name in sorted(filter(str.islower, random & self.words.names)):
                yield f"{name} is read as random; if it is not, give `{name} constant`"
        for part in parts(claim, closed=True):
            if part.op in ("sum", "product") and outcome.point:
                if any("P" in bound.ops for bound in part.args[1:]):
                    continue
                with suppress(TooHard):
                    length = outcome.point.put_into(part.args[2] - part.args[1])
                    if length.op == "num" and length.value < -1:
                        yield f"a {part.op} whose upper bound is below its lower bound is empty"
                        return

    def with_figures(self, verdict: Verdict, left: Typed, right: Typed) -> Verdict:
        """Add to a refuted `≈` the figure that should have been printed."""
        found = printed_side(left, right)
        if verdict.status != "refuted" or found is None:
            return verdict
        printed, value = found
        figure, truncated = rounding_note(printed, self.prepared(value)[0], 1)
        notes = list(verdict.notes)
        if figure:
            notes.append(f"it rounds to {figure}")
        if truncated:
            notes.append("the printed figure is truncated, not rounded")
        sides = verdict.sides and (verdict.sides[0], printed.value)
        return replace(
            verdict, sides=sides if value is left[0] else sides[::-1], notes=tuple(notes)
        )
