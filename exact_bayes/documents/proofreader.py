"""Going through a document: what each relation is there for, and what it adds to the context."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from exact_bayes.checking.context.claims import Finding
from exact_bayes.checking.context.facts import Fact, Facts, names_in, rule_of, unknown_names
from exact_bayes.checking.context.forms import Context
from exact_bayes.checking.context.laws import on_its_support, rules_of, sample_in
from exact_bayes.documents.chains import Chain, Side
from exact_bayes.documents.judging import DocumentStep, subject_of
from exact_bayes.documents.links import read_side
from exact_bayes.documents.notation import look_at
from exact_bayes.documents.parts import Part
from exact_bayes.documents.prose import (
    Stance,
    appeals,
    cases_in,
    cites_independence,
    explains,
    introduces,
    is_about_likelihood,
    is_only_mentioned,
    last_sentence,
    may_redefine,
    restricts,
    stance_of,
    turns_to_case,
)
from exact_bayes.documents.report import ReportedStep
from exact_bayes.documents.roles import (
    Setting,
    is_name,
    may_be_given,
    varying,
)
from exact_bayes.documents.scope import DocumentScope
from exact_bayes.documents.sources import Place, Sources
from exact_bayes.documents.statements import independence_in, of_sets, statements_in
from exact_bayes.exact.errors import ExactBayesError, FormulaError
from exact_bayes.exact.formula.grammar.layout import BREAKS
from exact_bayes.exact.formula.operator import RELATIONS, Sort
from exact_bayes.exact.formula.operators.probability import MOMENTS
from exact_bayes.exact.formula.scanner import Token
from exact_bayes.exact.formula.terms import Term, conjuncts, relation
from exact_bayes.exact.formula.tree import Node

_STATEMENTS = ("follows", "type", "in", "independent", "given", "and", "not")
_LONGEST_QUOTE = 6  # lines


def _relations(scope: DocumentScope, chain: Chain) -> Iterator[Term]:
    """Yield what a chain states."""
    trees = [side.tree for side in chain.sides if side.tree]
    if len(trees) < len(chain.sides):
        raise FormulaError("a side was not read")
    if not chain.signs:
        yield from conjuncts(scope.formula(trees[0]))
    yield from map(scope.comparison, trees, (sign.value for sign in chain.signs), trees[1:])


@dataclass
class Proofreader:
    """Reads the parts of a document in order."""

    sources: Sources
    seconds: float
    scope: DocumentScope = field(default_factory=DocumentScope)
    facts: Facts = field(default_factory=Facts)
    context: Context = field(init=False)
    steps: list[ReportedStep] = field(default_factory=list)
    time: int = 0
    #: The labels of displays that could not be read, and the left sides that a proof derives.
    unread: set[str] = field(default_factory=set)
    derived: set[Node] = field(default_factory=set)
    #: The last equation that was no chain of its own, and the names that have been used so far.
    last_equation: Fact | None = None
    seen: set[str] = field(default_factory=set)
    #: The number of the part that is being read, and of that where an open case began.
    order: int = 0
    case: int | None = None

    def enter(self, part: Part) -> None:
        """Come to a part. One that turns to another case ends the case before."""
        self.order += 1
        if part.begins and part.role == "claim":
            self.facts.age()
        if items := cases_in(part.words):
            self.facts.end_case(self.case)
            self.case = self.order if items[-1] else None
        elif part.begins:
            self.case = None
        elif turns_to_case(part.words) and not explains(part.words):
            self.facts.end_case(None)

    def end_topic(self) -> None:
        """Come to a heading."""
        self.facts.end_topic()
        self.case = None

    def place_of(self, setting: Setting, position: int) -> Place:
        """Return the line of a character of a formula."""
        return self.sources.place(setting.formula.passage.origin(position, position + 1)[0])

    def _quote(self, setting: Setting, first: Token, last: Token) -> str:
        """Return the lines of the source that hold some tokens."""
        start, end = setting.formula.passage.origin(first.start, last.end)
        source = self.sources.at(start)
        text, start, end = source.text, start - source.offset, max(start, end) - source.offset
        before = text[max(text.rfind("\n", 0, start) + 1, start - 200) : start]
        lines = (before + text[start:end][:2000]).split("\n")[:_LONGEST_QUOTE]
        return "\n".join(line.strip() for line in lines)

    def report(self, setting: Setting, chain: Chain, link: int, found: Finding) -> None:
        """Add the step of one relation."""
        if not setting.is_reported:
            return
        sign = chain.signs[link]
        tokens = [token for token in chain.sides[link + 1].tokens if token.type not in BREAKS]
        place = self.place_of(setting, sign.start)
        used = sorted({p for fact in found.facts for p in fact.places if p != place})
        doubts = sorted({p for fact in found.facts for p in fact.doubts})
        reason = found.reason
        if found.status == "proved":
            caveat = f", if the undecided line {doubts[0].line} holds" if doubts else ""
            reason = f"by {reason}{caveat}"
        self.steps.append(
            ReportedStep(
                *place,
                found.status,  # type: ignore[arg-type]
                self._quote(setting, sign, tokens[-1] if tokens else sign),
                reason,
                tuple(found.conditions),
                tuple(found.counterexample.items()),
                found.sides,
                tuple(used),
                setting.display,
            )
        )

    def _why_unread(self, setting: Setting, error: ExactBayesError) -> str:
        if not isinstance(error, FormulaError) or not error.problem:
            return str(error)
        passage = setting.formula.passage
        start, _ = passage.origin(error.position, error.position + 1)
        typed = self.sources.typed(start, start + 24).partition("\n")[0].strip()
        return f"{error.problem.rstrip('.')}" + f", at `{typed}`" * bool(typed)

    def _term(self, side: Side) -> Term | ExactBayesError:
        if side.tree is None:
            assert side.error
            return side.error
        try:
            return read_side(self.scope, subject_of(side.tree), self.facts)
        except ExactBayesError as error:
            return error

    def fact(self, setting: Setting, formula: Term, place: Hashable) -> Fact:
        """Return a formula as a fact of the present time."""
        return Fact(
            formula,
            (place,),
            (),
            setting.labels,
            self.time - setting.is_past,
            is_hypothesis=setting.is_hypothesis,
            is_case=setting.is_case,
            order=self.order,
        )

    def state(self, setting: Setting, tree: Node) -> None:
        """Take in a statement that is no chain."""
        with suppress(ExactBayesError):
            place = self.place_of(setting, tree.start)
            for formula in conjuncts(self.scope.formula(tree)):
                self.add_statement(self.fact(setting, formula, place))

    def add_statement(self, fact: Fact) -> None:
        """Take in a fact that is no equation, with the rules that it gives."""
        if fact.formula.op == "follows" and "sample" in self.context.subjects:
            subject = fact.formula.args[0]  # X_1, ..., X_n ~ Law, in a text about a sample
            if subject.op == "index" and subject.value in self.scope.sizes:
                fact = replace(fact, formula=Term("follows", fact.formula.args, True))
        self.facts.add_statement(fact)
        if sample := sample_in(fact.formula):
            self.facts.add_statement(replace(fact, formula=sample))
        for rule in rules_of(fact, self.context.variables):
            self.facts.add_rule(rule)

    def add_equation(self, fact: Fact, both_ways: bool = True) -> None:
        """Take in an equation, as rules where it gives any."""
        left, right = fact.formula.args
        if left.op == "integral_over" and not left.args[0].free:
            return  # it holds up to a constant of integration
        indices = self.scope.survey.indices | {"i", "j", "k"}
        rule = rule_of(left, right, fact, indices)
        is_ready = rule is not None and (is_name(left) or not is_name(right))
        if both_ways and not is_ready and not self.facts.rules_for(right):
            rule = rule_of(right, left, fact, indices) or rule
        if rule:
            self.facts.add_rule(rule)
        if not (rule and is_name(rule.left) and unknown_names(rule.left)):
            self.facts.add_statement(fact)

    def _judge(
        self, setting: Setting, chain: Chain, link: int, terms: list[Term], head: Term
    ) -> Finding:
        step = DocumentStep(
            setting,
            chain,
            link,
            terms,
            head,
            self.scope,
            self.context,
            self.seconds,
            self.seen,
            self.unread,
            self.last_equation,
        )
        place, statements = self.place_of(setting, chain.signs[link].start), self.facts.statements
        if step.cites_independence:  # the remark holds for this step alone
            said = independence_in(terms[-2:], self.context.random)
            self.facts.statements = [*statements, *(self.fact(setting, f, place) for f in said)]
        excuse, found = step.judged()
        self.facts.statements = statements
        # One that rests on itself was taken in ahead of time.
        is_own = excuse and found and any(fact.places[:1] == (place,) for fact in found.facts)
        is_proved = found and found.status == "proved" and not is_own
        return found if found and (is_proved or not excuse) else Finding("assumed", excuse)

    def _conclude(
        self,
        setting: Setting,
        chain: Chain,
        link: int,
        terms: list[Term],
        found: Finding,
        so_far: Fact | None,
    ) -> Fact | None:
        """Add what a link states to the facts, and return the equation from the chain's start."""
        sign, (left, right) = chain.signs[link], terms
        place = self.place_of(setting, sign.start)
        if sign.value not in RELATIONS:
            return None
        own = self.fact(setting, relation(left, sign.value, right), place)
        own.places += tuple(p for fact in found.facts for p in fact.places)[:20]
        own.doubts = (place,) * (found.status == "undecided") + tuple(
            p for f in found.facts for p in f.doubts
        )[:5]
        own.is_derived, own.is_tainted = found.status == "proved", found.status == "refuted"
        own.is_partial = chain.has_condition or setting.is_partial
        first = chain.sides[0].tree
        is_withheld = setting.stance == "claims" and (
            first in self.derived
            or not is_name(left if not link else (so_far.formula.args[0] if so_far else right))
        )
        if is_withheld:
            return None
        if sign.value != "=":
            if not own.is_tainted and (found.status == "assumed" or not link):
                self.facts.add_statement(own)
            return None
        if (
            not (link or setting.is_hypothesis)
            and found.status == "assumed"
            and (is_name(left) or may_be_given(left))
        ):
            self.facts.forget(left, right)
        whole = own
        if so_far:
            whole = replace(
                own,
                formula=relation(so_far.formula.args[0], "=", right),
                places=so_far.places + own.places,
                doubts=so_far.doubts + own.doubts,
            )
            whole.is_tainted |= so_far.is_tainted
            whole.is_derived = True
            self.add_equation(whole, both_ways=False)
        if not so_far or (found.status != "proved" and not own.is_tainted):
            self.add_equation(own)
        return whole if so_far or not link else None

    def chain(self, setting: Setting, chain: Chain) -> None:
        """Judge the relations of one chain, and take in what it states."""
        look_at(self.scope, chain)
        first, last = chain.sides[0].tree, chain.sides[-1].tree
        if chain.signs[1:] and chain.signs[0].value == ":":  # a hypothesis, as after "H_0:"
            rest = replace(chain, sides=chain.sides[1:], signs=chain.signs[1:])
            self.unread |= setting.labels
            supposing = replace(setting, stance="supposes", is_reported=False, is_hypothesis=True)
            self.chain(supposing, rest)
            return
        if setting.stance != "claims" and (never := of_sets(chain, self.scope)):
            place = self.place_of(setting, (chain.signs or chain.sides[0].tokens)[0].start)
            self.facts.add_statement(self.fact(setting, never, place))
            for link in range(len(chain.signs)):
                self.report(setting, chain, link, Finding("assumed", "a premise"))
            return
        if not chain.signs or any(sign.value == ":" for sign in chain.signs):
            if (
                first
                and not chain.signs
                and first.kind in _STATEMENTS
                and setting.stance != "claims"
            ):
                self.state(setting, first)
            return
        if (
            first and first.items[1:] and not first.bracketed and last and len(chain.signs) == 1
        ):  # a, b > 0
            for item in (item for item in first.items if item.kind != "dots"):
                self.state(
                    setting,
                    replace(
                        item,
                        kind="chain",
                        value=chain.signs[0].value,
                        name=None,
                        children=(item, last),
                    ),
                )
            return
        terms = [self._term(side) for side in chain.sides]
        head = terms[0] if isinstance(terms[0], Term) else None
        so_far = None
        for link in range(len(chain.signs)):
            pair = [term for term in terms[link : link + 2] if isinstance(term, Term)]
            if len(pair) < 2 or any(term.sort in (Sort.FORMULA, Sort.PART) for term in pair):
                errors = (
                    term for term in terms[link : link + 2][::-1] if not isinstance(term, Term)
                )
                error = next(errors, FormulaError("a side is no number"))
                self.report(
                    setting, chain, link, Finding("unread", self._why_unread(setting, error))
                )
                self.unread |= setting.labels
                so_far = self._across(setting, chain, link, terms, so_far)
                continue
            self.seen |= names_in(pair[0])
            read = [term for term in terms[: link + 2] if isinstance(term, Term)]
            lead = next(filter(varying, read[:-1]), head or pair[0])
            found = self._judge(setting, chain, link, read, lead)
            self.seen |= names_in(pair[1])
            self.report(setting, chain, link, found)
            so_far = self._conclude(setting, chain, link, pair, found, so_far)
        if setting.is_reported and not chain.is_condition:
            self.last_equation = so_far if so_far and not so_far.is_tainted else None

    def _across(
        self,
        setting: Setting,
        chain: Chain,
        link: int,
        terms: list[Term | ExactBayesError],
        so_far: Fact | None,
    ) -> Fact | None:
        """Carry a chain's equation over a side that could not be read."""
        head, right = terms[0], terms[link + 1]
        if not (isinstance(head, Term) and isinstance(right, Term)) or setting.stance == "claims":
            return None
        if any(sign.value != "=" for sign in chain.signs[: link + 1]) or right.sort is Sort.FORMULA:
            return None
        place = self.place_of(setting, chain.signs[link].start)
        fact = replace(self.fact(setting, relation(head, "=", right), place), doubts=(place,))
        self.add_equation(fact)
        return fact

    def inline(self, part: Part, numbers: range) -> None:
        """Take in what the prose and the formulas in its lines state."""
        for place, formula in statements_in(part, self.scope):
            if place in numbers:
                setting = Setting(part.inline[place])
                is_moment = formula.op == "=" and formula.args[0].op in MOMENTS
                add = self.add_equation if is_moment else self.add_statement
                add(self.fact(setting, formula, self.place_of(setting, 0)))
        starts = {int(mark[1]): mark.start() for mark in re.finditer(r"⟦(\d+)⟧", part.words)}
        for number in (number for number in numbers if number in starts):
            if (
                all(tree.name for tree in part.inline[number].trees)
                and not part.inline[number].trees[1:]
            ):
                continue
            sentence = last_sentence(
                part.words[max(0, starts[number] - 400) : starts[number]] + " "
            )
            stance = stance_of(sentence)
            after = part.words[starts[number] : starts[number] + 2000]
            if introduces(part.words[max(0, starts[number] - 20) : starts[number]]):
                stance = "supposes"
            if (
                stance == "claims"
                or is_only_mentioned(sentence, after[:40])
                or (part.role == "claim" and stance != "supposes")
            ):
                continue
            setting = Setting(part.inline[number], stance, is_reported=False)
            setting.is_partial = restricts(after[:30])
            setting.is_case = bool(re.search(r"\b(?:if|when|case)\b", sentence))
            setting.is_past = setting.is_case and bool(re.search(r"\. \w", after))
            for chain in setting.formula.chains:
                self.chain(setting, chain)

    def _join_cases(self, setting: Setting) -> None:
        """Take a density that is given on a range, or by cases, to be 0 everywhere else."""
        chains = setting.formula.chains
        main = [chain for chain in chains if not chain.is_condition]
        if "density" not in self.context.subjects or len(main) != 1 or not main[0].signs:
            return
        left = self._term(main[0].sides[0])
        is_density = isinstance(left, Term) and left.op == "apply" and left.value[0] == "f"
        rules = self.facts.rules_for(left) if isinstance(left, Term) and is_density else []
        if rules and rules[0].fact.time == self.time:
            with suppress(ExactBayesError):
                bounds = [f for c in chains if c.is_condition for f in _relations(self.scope, c)]
                if whole := on_its_support(rules[0], bounds):
                    self.facts.add_rule(whole)

    def foresee(self, part: Part) -> None:
        """Take in the definitions of a display that explains the one before it, after "where"."""
        assert part.display
        setting = Setting(part.display, "supposes", is_reported=False)
        for chain in part.display.chains:
            head = self._term(chain.sides[0])
            if isinstance(head, Term) and is_name(head):
                self.chain(setting, replace(chain, sides=chain.sides[:2], signs=chain.signs[:1]))

    def display(self, part: Part, number: int, after: str) -> None:
        """Judge a part's display, conditions first. The words `after` it may give a reason."""
        assert part.display
        stance = stance_of(last_sentence(part.words))
        if re.fullmatch(r"[ ,.;]*(?:(?:and|or)[ :]*)?", part.words) and not part.begins:
            stance = self._stance
        if part.role == "claim" and stance != "supposes":
            stance = "claims"
        self._stance = stance
        setting = Setting(
            part.display, stance, may_redefine=may_redefine(part.words), display=number
        )
        setting.has_reason = appeals(part.words)
        setting.is_independent = cites_independence(last_sentence(part.words)) or (
            explains(after) and cites_independence(after.partition(". ")[0])
        )
        setting.is_likelihood = is_about_likelihood(part.words)
        self.context = replace(self.context, cited=frozenset(part.cited), time=self.time)
        if self.last_equation and self.last_equation.time < self.time - 1:
            self.last_equation = None
        before = len(self.steps)
        for chain in sorted(part.display.chains, key=lambda chain: not chain.is_condition):
            self.chain(
                replace(setting, stance="supposes") if chain.is_condition else setting, chain
            )
        self._join_cases(setting)
        self.steps[before:] = sorted(self.steps[before:], key=lambda step: step.line)

    _stance: Stance = ""
