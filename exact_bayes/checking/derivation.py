"""Checking a derivation: chains of relations, with `given` and `let`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import sympy as sp

from exact_bayes.checking.claims import Assertions, as_list
from exact_bayes.checking.lines import UNREADABLE, Line, located, read_lines
from exact_bayes.checking.readings import under_each_reading
from exact_bayes.checking.session import DEFAULT_SECONDS, Session, read_seconds
from exact_bayes.checking.steps import conditioning, divides_both_sides, judge_step
from exact_bayes.checking.verdict import Lines, Status, Verdict, overall, truth_of
from exact_bayes.data.reading import is_collection, listed
from exact_bayes.exact.errors import ExactBayesError, InputError
from exact_bayes.exact.formula.domain import conditions
from exact_bayes.exact.formula.macros import pieces_of
from exact_bayes.exact.formula.operator import RELATIONS
from exact_bayes.exact.formula.spelling import name_key, plain
from exact_bayes.exact.formula.statement import refuse_judged
from exact_bayes.exact.formula.terms import Term, all_of, family_of, relation
from exact_bayes.exact.formula.tree import CONNECTIVES, Node
from exact_bayes.exact.numbers import read_number

_LET = re.compile(
    r"\s*((?:\\[a-zA-Z]+\s*)?[\w\\{}]*[\w}]|`[^`]+`)\s*(?:\(([\w\s,]+)\))?\s*:?=(?!=)"
)
_STATEMENTS = frozenset(
    {*CONNECTIVES, "chain", "in", "type", "independent", "given", "follows", "entails"}
)
_ARROWS = {"implies": "=>", "iff": "<=>"}


@dataclass(frozen=True, repr=False)
class Step(Verdict):
    """The verdict on one step, and the `line` on which the step stands.

    >>> check_derivation(["1/3", "≈ 0.33"]).steps[0].line
    2
    """

    line: int = 0


def tally(statuses: Iterable[Status], noun: str) -> str:
    """Return a count such as `3 steps: 2 proved, 1 refuted`."""
    counts = Counter(statuses)
    kinds = ", ".join(f"{counts[s]} {s}" for s in ("proved", "refuted", "undecided") if counts[s])
    return f"{counts.total()} {noun}{'s' * (counts.total() != 1)}: {kinds}"


@dataclass(frozen=True, repr=False)
class DerivationVerdict(Lines):
    """The `steps` of a derivation. Its `status` is that of the worst of them.

    >>> [step.status for step in check_derivation(["2(x + 1)", "= 2x + 1", "> 2x"]).steps]
    ['refuted', 'proved']
    """

    steps: tuple[Step, ...]

    @property
    def status(self) -> Status:
        """Either "refuted" or "undecided" if any step is, in that order; else "proved"."""
        return overall(step.status for step in self.steps)

    def __bool__(self) -> bool:
        return truth_of(self.status)

    def _lines(self) -> list[str]:
        lines = [f"{self.status} ({tally((step.status for step in self.steps), 'step')})"]
        for step in self.steps:
            first, *details = step._lines()
            lines += [f"line {step.line}: {first}", *details * (step.status != "proved")]
        return lines


class _Side(NamedTuple):
    term: Term
    text: str
    tree: Node | None = None


def _tidy(text: str) -> str:
    return " ".join(re.sub(r"\\\\|\$|&(?=\s*[=<>+-])|\\(?:begin|end)\{.*?\}", " ", text).split())


def _rule_indices(heads: Iterable[str]) -> set[str]:
    """Return the letters of `let x_i = ...` that are indices by convention."""
    return {found[1] for head in heads if (found := re.search(r"_\{?([ijk])\}?$", head))}


@dataclass
class _Run:
    """Goes through the lines of one derivation."""

    session: Session
    steps: list[Step] = field(default_factory=list)
    #: The sides of the open chain, and those of them whose domain later steps may assume.
    sides: list[_Side] = field(default_factory=list)
    domain: list[Term] = field(default_factory=list)
    #: What the last line, or chain, stated.
    stated: list[_Side] = field(default_factory=list)

    #: Where the errors of unreadable lines go, if they are not to end the check.
    errors: list[ExactBayesError] | None = None
    #: Whether the last line could not be read, and the first `given` or `let` that could not.
    is_broken: bool = False
    lost: int = 0

    @contextmanager
    def guarded(self, place: str, line: Line) -> Iterator[None]:
        try:
            with located(place):
                yield
        except ExactBayesError as error:
            if self.errors is None:
                raise
            self.errors.append(error)
            self.skip(line)

    def skip(self, line: Line) -> None:
        if line.lead in ("given", "let"):
            self.lost = self.lost or line.number
        else:
            self.sides, self.stated, self.is_broken = [], [], True

    def parse(self, lines: Sequence[Line], label: str, given: Sequence[Any]) -> dict[int, Node]:
        texts: dict[int, str] = {}
        names: set[str] = set()
        functions: set[str] = set()
        heads: dict[int, str] = {}
        for place, line in enumerate(lines):
            if line.lead == "macro":
                self.session.macros.expand(pieces_of(line.source))
            elif isinstance(line.source, str):
                texts[place] = line.source
            elif isinstance(line.source, sp.Basic):
                self.session.adopt(line.source)
            if line.lead == "let" and (head := _LET.match(line.source)):
                texts[place] = " " * head.end() + line.source[head.end() :]
                heads[~place] = head[1]
                (functions if head[2] else names).add(plain(head[1].strip("`\\")))
                names.update(re.findall(r"\w+", head[2] or ""))
        self.session.survey.indices |= _rule_indices(heads.values())
        self.session.trees_of(dict(enumerate(g for g in given if isinstance(g, str))), (), names)
        trees = self.session.trees_of(
            texts | heads,
            functions,
            names,
            lambda place: self.guarded(
                f"{label}{lines[max(place, ~place)].number}", lines[max(place, ~place)]
            ),
        )
        self.sides, self.is_broken, self.lost = [], False, 0
        return trees

    def side(self, tree: Node) -> _Side:
        return _Side(self.session.number(tree), _tidy(tree.text), tree)

    def record(self, line: Line, verdict: Verdict) -> None:
        if self.lost and verdict.status != "undecided":
            reason = f"nothing, since line {self.lost} could not be read"
            verdict = Verdict("undecided", verdict.claim, tried=(reason,))
        self.steps.append(Step(**vars(verdict), line=line.number))
        self.session.constants_read.clear()

    def define(self, line: Line, name: Node | None, tree: Node) -> None:
        session, head = self.session, _LET.match(line.source)
        if head is None or name is None or not name.name:
            raise InputError("write `let name = ...` or `let f(x) = ...`; a premise takes `given`.")
        own = session.variable(name)
        if own.op == "var" and any(own.value in premise.free for premise in session.premises):
            raise InputError(f"{own} is a variable of an earlier `given`, so `let` cannot set it.")
        parameters = tuple(name_key(part.strip()) for part in head[2].split(",")) if head[2] else ()
        if parameters and name.value in ("P", "Pr"):
            raise InputError("a probability is not a name. Fix it with `given P(...) = ...`.")
        if len(set(parameters)) < len(parameters):
            raise InputError(f"the parameters of {name.value} must have different names.")
        if own.op == "var" and family_of(own):  # a sum over any range may reach this member
            session.members[own] = session.number(tree)
        session.define(name, parameters, tree)

    def link(self, line: Line, op: str, right: _Side) -> None:
        session, left = self.session, self.sides[-1]
        if op in RELATIONS:
            claim = relation(left.term, op, right.term)
        else:
            claim = session.approximation(op, (left.term, left.tree), (right.term, right.tree))
        text, earlier = f"{left.text} {op} {right.text}", [*self.domain, left.term]
        if len(self.sides) == 1:
            if self.stated and divides_both_sides(*session.prepared(self.stated[-1].term, claim)):
                earlier = [self.stated[-1].term]
            self.stated = []
        verdict = judge_step(session, text, claim, earlier, is_rounding=op == "≈")
        if op == "≈":
            verdict = session.with_figures(
                verdict, (left.term, left.tree), (right.term, right.tree)
            )
        if verdict.status == "proved" and conditions(left.term):
            # What a proved step needs follows from the first side, but for conditioning events.
            kept = [term for term in self.domain[1:-2] if conditioning(term)]
            self.domain = [*self.domain[:1], *kept, *self.domain[1:][-2:], left.term]
        self.record(line, verdict)
        self.sides.append(right)
        self.stated.append(_Side(claim, text))

    def links(self, line: Line, tree: Node) -> None:
        """Go on with the open chain or, if the line has no lead, start a new one."""
        nodes = list(tree.children) if tree.kind == "chain" else [tree]
        ops = tree.value.split() if tree.kind == "chain" else []
        if not line.lead:
            self.sides, self.domain = [self.side(nodes.pop(0))], []
        elif not self.sides and self.is_broken:
            self.sides, self.domain, line = (
                [self.side(nodes.pop(0))] * 2,
                [],
                replace(line, lead=""),
            )
        elif not self.sides:
            raise InputError(f"there is no expression before this {line.lead!r} to compare with.")
        for op, node in zip([line.lead] * bool(line.lead) + ops, nodes, strict=True):
            self.link(line, op, self.side(node))

    def infer(self, line: Line, new: _Side) -> None:
        if not self.stated and self.is_broken:
            return
        if not self.stated:
            raise InputError(f"there is no statement before this {_ARROWS[line.lead]!r}.")
        old = all_of(*(side.term for side in self.stated))
        text = f"{' and '.join(s.text for s in self.stated)} {_ARROWS[line.lead]} {new.text}"
        verdict = judge_step(self.session, text, new.term, [], [old])
        if line.lead == "iff" and verdict.status != "refuted":
            back = judge_step(self.session, text, old, [], [new.term])
            verdict = verdict if back.status == "proved" else back
        self.record(line, verdict)

    def statement(self, line: Line, new: _Side, is_supposed: bool) -> None:
        if line.lead in _ARROWS:
            self.infer(line, new)
        elif not is_supposed:
            self.record(line, judge_step(self.session, new.text, new.term, [new.term]))
        self.sides, self.stated = [], [new]
        if new.term.op in RELATIONS and not is_supposed and line.lead not in _ARROWS:
            right = new.term.args[1]
            self.sides, self.domain = [_Side(right, str(right))] * 2, [new.term]

    def take(self, line: Line, tree: Node | None, name: Node | None, following: str) -> None:
        session, is_supposed = self.session, following in _ARROWS
        session.supposed = [side.term for side in self.stated] if line.lead in _ARROWS else []
        if tree is None:
            refuse_judged(line.source)
            is_statement = (
                isinstance(line.source, sp.logic.boolalg.Boolean) and not line.source.is_Symbol
            )
            term = session.adopt(line.source if is_statement else read_number(line.source))
            if is_statement:
                return self.statement(line, _Side(term, str(term)), is_supposed)
            self.sides, self.domain = [_Side(term, str(term))], []
        elif line.lead == "given":
            session.declare(tree)
            session.premises.append(session.premise(tree))
        elif line.lead == "let":
            self.define(line, name, tree)
        elif line.lead in _ARROWS or (
            not line.lead and tree.kind in _STATEMENTS and (is_supposed or tree.kind != "chain")
        ):
            self.statement(line, _Side(session.formula(tree), _tidy(tree.text)), is_supposed)
        else:
            self.links(line, tree)
        return None


def check_lines(
    numbered: Iterable[tuple[int, Any]],
    given: Any,
    seconds: float,
    label: str,
    errors: list[ExactBayesError] | None = None,
) -> DerivationVerdict:
    """Check numbered lines. An error names its place as `label` and then the number.

    With a list for `errors`, an unreadable line goes there, and the check goes on.
    """
    lines, premises = read_lines(numbered, label, errors), as_list(given)
    followers, following = [], ""
    for line in reversed(lines):
        followers.append(following)
        following = following if line.lead in ("given", "let", "macro") else line.lead
    results: dict[str, Any] = {}

    def steps(flipped: frozenset[str], doubts: dict[str, str]) -> list[Step]:
        session = Session(flipped=flipped, doubts=doubts, seconds=seconds, results=results)
        run = _Run(session, errors=errors if errors is None or not flipped else [])
        session.symbols |= session.names_in(premises)
        trees = run.parse(lines, label, premises)
        session.statements(premises, len(premises))
        for place, (line, following) in enumerate(zip(lines, followers[::-1], strict=True)):
            if line.lead == "macro":
                continue
            if line.source is UNREADABLE or (isinstance(line.source, str) and place not in trees):
                run.skip(line)
                continue
            with run.guarded(f"{label}{line.number}", line):
                run.take(line, trees.get(place), trees.get(~place), following)
                if not line.lead and len(run.sides) == 1 and following in ("", *_ARROWS):
                    raise InputError(
                        f"{run.sides[0].text!r} stands alone, so nothing is claimed of it. Start "
                        "the next line with a relation such as '=', or this one with '#' for a "
                        "comment."
                    )
        return run.steps

    return DerivationVerdict(tuple(under_each_reading(steps)))


def check_derivation(
    steps: Assertions, given: Assertions = (), *, timeout: float = DEFAULT_SECONDS
) -> DerivationVerdict:
    """Check each step of a derivation, and go on past a wrong one.

    A line that starts with a relation continues the chain above it; `≈` compares with a printed
    decimal at its printed precision. `given` lines add premises, and `let` lines name expressions.
    A step may not narrow the domain, as by dividing by what may be 0, unless a premise covers it.

    Parameters
    ----------
    steps
        Text, or a list of lines.
    given
        Premises that hold throughout, as for `check`.
    timeout
        The seconds for each step.

    Examples
    --------
    >>> check_derivation(["given 0 < p < 1", "0.9p + 0.025(1 - p)", "= 0.875p + 0.025", "< 0.9"])
    proved (2 steps: 2 proved)
    line 3: proved: 0.9p + 0.025(1 - p) = 0.875p + 0.025
    line 4: proved: 0.875p + 0.025 < 0.9
    """
    sources = listed(steps, "the steps") if is_collection(steps) else [steps]
    lines = [
        part for s in sources for part in ((s.splitlines() or [""]) if isinstance(s, str) else [s])
    ]
    verdict = check_lines(enumerate(lines, 1), given, read_seconds(timeout), "line ")
    if not verdict.steps:
        raise InputError("The derivation has no step to check.")
    return verdict
