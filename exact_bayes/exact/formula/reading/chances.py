"""Reading probabilities, expectations, densities and laws."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula.grammar.events import as_event, events_in
from exact_bayes.exact.formula.latex import is_latex
from exact_bayes.exact.formula.laws.joint import JOINT_LAWS, joint_law_named
from exact_bayes.exact.formula.laws.law import Law
from exact_bayes.exact.formula.laws.table import LAWS, law_named, law_spelt
from exact_bayes.exact.formula.operators.probability import SUMMARIES, chance
from exact_bayes.exact.formula.reading.expressions import Expressions, label
from exact_bayes.exact.formula.reading.keywords import in_order, keyword_of, usage
from exact_bayes.exact.formula.reading.names import Meaning
from exact_bayes.exact.formula.reading.survey import head_of, key_of
from exact_bayes.exact.formula.spelling import GREEK_NAMES, MOMENT_NAMES, SUMMARY_NAMES, is_letter
from exact_bayes.exact.formula.terms import (
    FALSE,
    ONE,
    TRUE,
    Term,
    all_of,
    call,
    connect,
    family_of,
    indexed,
    indices_of,
    var,
)
from exact_bayes.exact.formula.tree import CONNECTIVES, Name, Node

_COUNTS = {"expect": 1, "variance": 1, "covariance": 2, "correlation": 2}
_CERTAIN = {"Omega": TRUE, "∅": FALSE}


def leaves_of(event: Node) -> Iterator[Node]:
    """Yield the parts of an event that are no connectives."""
    if event.kind in CONNECTIVES:
        for child in event.children:
            yield from leaves_of(child)
    else:
        yield event


def _events(inner: Node) -> tuple[Node, ...]:
    return events_in(replace(inner, kind="and") if inner.items[1:] else inner)


def sides_of(inner: Node) -> tuple[list[Node], list[Node]]:
    """Return what stands before the first bar or semicolon of a bracket, and all after it."""
    if inner.kind != "given":
        is_conjunction = inner.kind == "and"
        return list(inner.children if is_conjunction else inner.items), []
    before, after = sides_of(inner.children[1])
    return sides_of(inner.children[0])[0], before + after


def _is_of_variables(head: Node, inner: Node) -> bool:
    """Say whether a subscript names the variable of each argument, as that of p_XY(0, 1) does."""
    letters = "".join(piece.value for piece in head.name.below) if head.name else ""
    is_named = re.fullmatch(r"[A-Z]+(?:\|[A-Z]+)?", letters) and inner.value != ";"
    return bool(is_named) and len(letters.replace("|", "")) == sum(map(len, sides_of(inner)))


@dataclass
class Chances(Expressions):
    """The rules for probability."""

    #: The subscripts of the moments around what is being read.
    measures: tuple[Node, ...] = ()

    def about_chance(self, node: Node) -> Term | None:
        """Return a probability, an expectation or a density, if the node is one."""
        if node.kind == "average":
            inner, *measure = node.children
            return self._moment(node, "expect", inner, measure[0] if measure else None)
        if node.kind == "probability":
            assert node.applied
            if self.are_events(node.children, capital=True):
                return self.probability(node.children)
            return self._density(node.applied, "P")
        head, inner = node.children
        if not head.name or self.is_declared(head, "function"):
            return None
        base, key = head.name.base, key_of(head)
        if base in MOMENT_NAMES and not head.name.accents and (base != "V" or head.name.style):
            return self._of_family(node) or self._moment(
                node, MOMENT_NAMES[base], inner, head.applied
            )
        if base in SUMMARY_NAMES and key == base and self.reads_summaries():
            return self._summary(node, SUMMARY_NAMES[base], inner)
        if key in self.survey.credences and self.are_events(_events(inner), capital=True):
            return self.probability(_events(inner), key)
        if key == "p" and (events := self.small_p_events(inner, capital=False)):
            return self.probability(events)
        if base in ("1", "I", "Ind") and inner.kind in ("chain", "in"):
            return call("indicator", self.formula(inner))
        if base == "p" and _is_of_variables(head, inner):
            return None
        if base in ("p", "q", "P", "Pr") or (
            base in ("f", "pi") and key in self.survey.conditioned
        ):
            return None if head.name.accents or head.name.labels else self._density(node, key)
        points, parameters = sides_of(inner)
        if base[0] == "d" and not parameters and (found := self._as_in_r(head, points)):
            return found
        is_named = len(points) == 1 and not joint_law_named(base)
        if is_named and (law := self.law(head, parameters)).value in LAWS:
            return call("pdf", self.term(points[0]), law)
        return None

    def _as_in_r(self, head: Node, items: list[Node]) -> Term | None:
        """Read dbeta(x, a, b). R's dnorm takes the sd, where authors also write the variance."""
        assert head.name
        if not items[1:] or not law_named(spelling := head.name.base[1:], len(items) - 1):
            return None
        law = self.law(replace(head, name=Name(spelling)), items[1:])
        is_square = any(n.kind == "pow" and n.children[1].value == "2" for n in items[-1].walk())
        is_square &= "sqrt" not in items[-1].text
        if law.value == "N" and is_square == self.chooses_other(head.value, ""):
            law = Term("law", law.args, "Normal")
        return call("pdf", self.term(items[0]), law) if law.value in LAWS else None

    def _of_family(self, node: Node) -> Term | None:
        """Read E[1] and E[i] as members of a family."""
        head, inner = node.children
        assert head.name
        is_index = all(i.kind == "number" or i.value in self.survey.indices for i in inner.items)
        if node.value != "[" or head.name.style or not is_index or is_latex(node.source):
            return None
        name = replace(head.name, below=inner.items)
        return self.name(replace(node, kind="index", value=head.value, children=(), name=name))

    def small_p_events(self, inner: Node, capital: bool) -> tuple[Node, ...] | None:
        """Return the events of p(...), if it is a probability of events."""
        try:
            events = _events(inner)
        except FormulaError:
            return None
        is_probability = "p" in self.survey.conditioned or self.survey.has_connectives
        return events if is_probability and self.are_events(events, capital) else None

    def are_events(self, events: tuple[Node, ...], capital: bool, variables: bool = False) -> bool:
        """Say whether the names in P(...), or with no `capital` in p(...), are those of events.

        With `variables`, a name that has a density is none.
        """
        for leaf in (leaf for event in events for leaf in leaves_of(event)):
            if not leaf.name or leaf.kind == "dots":
                return False
            key, base = key_of(leaf), leaf.name.base
            if isinstance(self.meaning_of(leaf), Meaning) or key in _CERTAIN:
                continue
            if key in self.bound or key in self.survey.continuous | self.survey.in_moments:
                return False
            if self.is_declared(leaf, "random") or (variables and key in self.survey.in_densities):
                return False
            is_small = base[0].islower() and is_letter(base)
            if (
                is_small
                and (base in GREEK_NAMES or not capital)
                and not self.survey.has_connectives
            ):
                return False
        return True

    def probability(self, events: tuple[Node, ...], function: str = "P") -> Term:
        """Return the probability of an event, perhaps given another."""
        first, *given = map(self.event, events)
        return chance(first, given[0] if given else None, function)

    def event(self, node: Node) -> Term:
        """Return the event that a tree stands for."""
        node = as_event(node)
        if node.kind in CONNECTIVES:
            return connect(node.kind, list(map(self.event, node.children)))
        if not node.name:
            raise node.error(
                f"an event is a name, or names joined by and, or and not; not {node.text!r}."
            )
        if isinstance(meaning := self.meaning_of(node), Meaning):
            return self.read(meaning, self.event)
        if found := self.member(node):
            return Term("event", tuple(map(self.term, found[1])), found[0])
        words = re.findall(r"\w+", node.value) if " " in node.value else []
        counters = tuple(self.bound[word] for word in words if word in self.bound)  # "k heads"
        return _CERTAIN.get(node.value) or Term("event", counters, key_of(node))

    def _slot(self, node: Node, neighbours: list[Node]) -> Term:
        """Return one variable of a density: its name, its value and its indices."""
        if node.kind == "dots":
            place = next(place for place, each in enumerate(neighbours) if each is node)
            around = [n for n in neighbours[max(0, place - 1) : place + 2] if n.kind != "dots"]
            return Term("slot", (label("...", *map(self.argument, around)),), "...")
        is_set = (node.kind, node.value) == ("chain", "=") and node.children[0].name
        variable = node.children[0] if is_set else node
        if variable.kind in ("chain", "in"):
            return Term("slot", (self.formula(node),), "")
        if variable.kind in CONNECTIVES:
            is_about_values = all(not leaf.name for leaf in leaves_of(node))
            return Term("slot", (self.formula(node) if is_about_values else self.event(node),), "")
        if variable.kind == "big" and variable.value in ("union", "intersection"):
            return Term("slot", (self.term(node),), "")
        if not variable.name:
            names = map(key_of, node.named())
            return Term("slot", (self.argument(node),), " ".join(names))
        if isinstance(meaning := self.meaning_of(variable), Meaning) and not is_set:
            return self.read(meaning, lambda tree: self._slot(tree, [tree]))
        own = self.variable(variable)
        if is_set:
            return Term("slot", (call("=", own, self.term(node.children[1])),), "")
        if family := family_of(own):
            return Term("slot", (self.name(variable), *indices_of(own)), f"{family}[]")
        name = f"{own.value}[]" if own.op != "var" else own.value
        return Term("slot", (self.name(variable), *own.args), name)

    def _density(self, node: Node, letter: str) -> Term:
        head, inner = node.children
        name, extra = self.function(head) if letter != "P" else (letter, ())
        subjects, given = sides_of(inner)
        left, right = (
            sorted((self._slot(item, side) for item in side), key=lambda slot: slot.value)
            for side in (subjects, given)
        )
        right += [Term("slot", (term,), f"#{place}") for place, term in enumerate(extra)]
        return Term("density", (call("tuple", *left), call("tuple", *right)), name.replace("#", ""))

    def _moment(self, node: Node, op: str, inner: Node, measure: Node | None) -> Term:
        if inner.kind in ("interval", "array"):
            subjects, given = list(inner.children), []
        elif inner.kind == "given":
            subjects, given = list(inner.children[0].items), sides_of(inner.children[1])[0]
        else:
            subjects, given = [inner], []
        if op == "covariance" and len(subjects) == 1:
            op = "variance"
        if len(subjects) != _COUNTS[op]:
            raise node.error(f"this takes {_COUNTS[op]} argument(s), not {len(subjects)}.")
        if measure and op == "expect" and not given and (found := self._weighted(inner, measure)):
            return found
        items = [self.argument(item) for item in given]
        if measure:
            items = items or list(map(self.argument, self._held_fixed(measure)))
            items.append(self.label_of(measure))
        around, self.measures = self.measures, (*self.measures, *filter(None, [measure]))
        try:
            return call(op, *map(self.term, subjects), call("tuple", *items))
        finally:
            self.measures = around

    def reads_summaries(self) -> bool:
        """Say whether sd(X) and its like are about a law, and not perhaps about a sample."""
        return False

    def _summary(self, node: Node, kind: str, inner: Node) -> Term:
        subjects, given = sides_of(inner)
        if len(subjects) != (count := 2 if kind == "quantile" else 1):
            raise node.error(f"this takes {count} argument(s), not {len(subjects)}.")
        items = call("tuple", *map(self.argument, given))
        return SUMMARIES[kind](*map(self.term, subjects), items)

    def _held_fixed(self, measure: Node) -> list[Node]:
        """Return what a mean such as E_{y|x}, or the E_y in E_x[E_y[...]], is not taken over."""
        own, given = sides_of(measure)
        outer = (item for around in self.measures for item in sides_of(around)[0])
        fixed = {key_of(item): item for item in (*given, *outer) if item.name}
        taken = {key_of(item) for item in own if item.name}
        return [item for key, item in fixed.items() if key not in taken]

    def _weighted(self, body: Node, measure: Node) -> Term | None:
        """Read E_{q(z)}[f] or E_{z ~ q}[f] as the integral of q(z) f."""
        density = measure.applied if measure.kind == "probability" else measure
        if measure.kind == "follows":
            variable, density = measure.children
            if density.name:
                density = replace(measure, kind="apply", value="(", children=(density, variable))
        if density is None or density.kind != "apply" or not head_of(density).name:
            return None
        variables = sides_of(density.children[1])[0]
        if not all(variable.name for variable in variables):
            return None
        factors = (replace(density, bracketed=True), replace(body, bracketed=True))
        node = replace(body, kind="mul", value="", name=None, children=factors)
        for variable in reversed(variables):
            node = replace(node, kind="big", value="integral", children=(node, variable))
        self.survey.continuous |= set(map(key_of, variables))
        return self.term(node)

    def law(self, head: Node, parameters: list[Node]) -> Term:
        """Return a law at its parameters. One that is not known keeps the name as typed."""
        name = head.name or Name(head.text)
        spelling = "N" if name.base.lower() == "normal" and is_latex(head.source) else name.base
        has_keywords = any(map(keyword_of, parameters))
        law = law_spelt(spelling) if has_keywords else law_named(spelling, len(parameters))
        law = law if not name.below and law and law.count == len(parameters) else None
        if law is None:
            joint = joint_law_named(name.base) if not name.below else None
            listed = [self.entries(item) for item in parameters] if joint else []
            if joint and (found := joint.parameters(listed)):
                return Term("law", found, joint.name)
            return Term("law", (), f"{head.text}?")
        terms = self._by_keywords(law, parameters) if has_keywords else map(self.term, parameters)
        terms = tuple(terms)
        if law.twin and not name.base.endswith("Trials") and self.chooses_other(*law.twin):
            return Term("law", terms, law.twin[0])
        if law.other and not has_keywords and self.takes_other_convention(law.name):
            terms = law.other(*terms)
        return Term("law", terms, law.name)

    def _by_keywords(self, law: Law, parameters: list[Node]) -> Iterable[Term]:
        named = list(map(keyword_of, parameters))
        words = [found[1] if found else "" for found in named]
        values = [self.term(p.children[1] if keyword_of(p) else p) for p in parameters]
        if (terms := in_order(law, words, values)) is None:
            raise parameters[0].error(f"these keywords do not fit. Write {usage(law)}.")
        for name, _ in filter(None, named):
            if key_of(name) in self.survey.alone:
                raise name.error(
                    f"{name.text} is a keyword here and a symbol elsewhere. Put the symbol in the "
                    "law, and give its value as a premise."
                )
        return terms

    def entries(self, node: Node) -> Term:
        """Return a term, or the tuple of the entries of a list in brackets."""
        items = node.children if node.kind in ("interval", "array") else node.items
        return call("tuple", *map(self.argument, items)) if items[1:] else self.term(node)

    def sample_of(self, first: Term, last: Term) -> Term:
        """Return the member at `i` of a run from x_1 to x_n, and note how long that is."""
        family = family_of(last)
        if not family or first != indexed(family, (ONE,)) or len(indices_of(last)) > 1:
            return last
        self.sizes[family] = indices_of(last)[0]
        return indexed(family, (var("i"),))

    def takes_other_convention(self, law: str) -> bool:
        """Say whether a law's last parameter is a scale in place of a rate, or the reverse."""
        return False

    def follows(self, node: Node) -> Term:
        """Return the statement that a variable has a law."""
        subject, law = node.children
        variables, given = sides_of(subject)
        head, parameters = law, []
        if law.kind == "apply":
            head, parameters = law.children[0], list(law.children[1].items)
            parameters = sides_of(law.children[1])[1] or parameters
        if head.kind == "pow" and head.children[0].name and head.children[0].name.base == "chi":
            head = replace(head.children[0], name=replace(head.children[0].name, base="chi2"))
        if head.text == "chi2":  # no chi with a subscript
            head = replace(head, name=Name("chi2"))
        if head.name and head.name.base in ("chi2", "t") and not parameters:
            parameters, head = list(head.name.below), replace(head, name=Name(head.name.base))
        found, items = self.law(head, parameters), call("tuple", *map(self.argument, given))
        terms = [self.entries(variable) for variable in variables if variable.kind != "dots"]
        if not terms:
            raise node.error("say which variables have this law.")
        if len(terms) < len(variables):
            terms = [self.sample_of(terms[0], terms[-1])]
        elif found.value in JOINT_LAWS and terms[1:]:
            terms = [call("tuple", *terms)]
        return all_of(*(Term("follows", (t, found, items), bool(node.value)) for t in terms))
