"""Reading a document's formulas, where conventions and the text around settle what is unclear."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from exact_bayes.documents.partials import partial_derivative
from exact_bayes.exact.formula.grammar.names import mentions
from exact_bayes.exact.formula.reading.chances import leaves_of, sides_of
from exact_bayes.exact.formula.reading.expressions import MATRIX_WORDS, label
from exact_bayes.exact.formula.reading.formulas import Scope
from exact_bayes.exact.formula.reading.survey import Survey, head_of, is_bare, key_of, pieces_of
from exact_bayes.exact.formula.spelling import MOMENT_NAMES, is_letter
from exact_bayes.exact.formula.terms import INFINITY, ONE, Term, bind, call, fresh, var
from exact_bayes.exact.formula.tree import Node

_PAIRS = frozenset(map(tuple, ["ij", "ik", "jk", "kl", "mn", "rs", "st"]))


@dataclass
class DocumentSurvey(Survey):
    """The roles of names in one part of a document."""

    #: The bounds that each index is seen to have.
    ranges: dict[str, set[tuple[Node, ...]]] = field(default_factory=dict)
    #: The letters that are seen as the one index of each name.
    letters: dict[str, set[str]] = field(default_factory=dict)
    #: Whether a prime is seen to transpose, and pi to be the constant.
    primes_transpose: bool = False
    has_pi: bool = False
    #: What the prose is about.
    subjects: frozenset[str] = frozenset()
    #: The orders in which each function is seen to take the same names.
    orders: dict[tuple[str, frozenset[str]], set[tuple[str, ...]]] = field(default_factory=dict)

    def counts(self, letter: str) -> bool:
        """Only what counts somewhere, or by convention, is an index."""
        return letter in self.counters or letter in ("i", "j", "k", "n", "t")

    def take(self, trees: Iterable[Node]) -> None:
        """Learn from formulas."""
        trees = list(trees)
        nodes = [node for tree in trees for node in tree.walk()]
        for node in nodes:
            if node.kind == "big" and node.value in ("sum", "product"):
                if variable := index_of(node):
                    self.indices.add(key_of(variable))
                if variable and len(node.children) == 4:
                    self.ranges.setdefault(key_of(variable), set()).add(node.children[2:])
                self.indices |= {partner.value} if (partner := partner_of(node)) else set()
            elif node.name and len(pieces := node.name.below + node.name.above) == 1:
                self.letters.setdefault(node.name.stem, set()).add(pieces[0].value)
            elif node.kind in ("mul", "call", "reciprocal"):
                self._note_factors(node)
            elif node.kind == "apply" and node.children[1].items[1:]:
                names = tuple(item.value for item in node.children[1].items)
                self.orders.setdefault((head_of(node).value, frozenset(names)), set()).add(names)
        super().take(trees)
        self.credences.clear()  # each is a density of its own there

    def partners(self, letter: str) -> list[str]:
        """Return the indices that a family has as well as this one, and so have its range."""
        groups = (group for group in self.letters.values() if letter in group)
        return sorted({letter}.union(*groups) & (self.indices | {letter}))

    def _note_factors(self, node: Node) -> None:
        children = node.children
        if any(child.value == "pi" for child in children):
            self.has_pi |= node.kind != "mul" or children[0].kind == "number"
            self.has_pi |= node.kind == "mul" and any(c.kind == "reciprocal" for c in children)
        for first, second in zip(
            children, children[1:] if node.kind == "mul" else (), strict=False
        ):
            is_primed = first.name and first.name.labels == "'"
            is_own = is_primed and second.name and first.value.replace("'", "") == second.value
            self.primes_transpose |= bool(is_own or (first.kind == "prime" and second.juxtaposed))


def _sign_of_infinity(term: Term) -> int:
    if term.op == "add":
        infinite = [arg for arg in term.args if "infinity" in arg.ops]
        return _sign_of_infinity(infinite[0]) if len(infinite) == 1 else 0
    if term.op == "mul":
        others = [arg for arg in term.args if "infinity" not in arg.ops]
        infinite = [arg for arg in term.args if "infinity" in arg.ops]
        if len(infinite) > 1 or any("add" in arg.ops for arg in others):
            return 0
        is_negative = others[0].op == "num" and others[0].value < 0
        return _sign_of_infinity(infinite[0]) * (-1 if is_negative else 1)
    return int(term == INFINITY)


def index_of(node: Node) -> Node | None:
    """Return the variable of a sum. If not written, it is the one usual index in the summand."""
    if node.children[1].name:
        return node.children[1]
    body, _, *ends = node.children
    names = list(body.named())
    below = [p for part in names if part.name for p in pieces_of(part.name.below, "ijk")]
    taken = {part.value for end in ends for part in end.walk()}
    for found, usual in ((below, "ijkt"), (names, "ijkr"), (below, ""), (names, ""))[
        : 4 if ends else 1
    ]:
        fits = (p for p in found if p.name and (p.value in (*usual,) or not usual))
        if letters := {p.value: p for p in fits if p.value not in taken}:
            return letters.popitem()[1] if len(letters) == 1 else None
    return None


def partner_of(node: Node) -> Node | None:
    """Return the j of a sum over i ≠ j or i < j, which by convention runs over pairs."""
    body, own, *rest = node.children
    if (
        len(rest) != 1
        or rest[0].kind != "such that"
        or len(sides := rest[0].children[0].children) != 2
    ):
        return None
    is_pair = sides[0] == own and (own.value, sides[1].value) in _PAIRS
    return sides[1] if is_pair and mentions(body, sides[1].value) else None


@dataclass
class DocumentScope(Scope):
    """A scope for one part of a document."""

    survey: DocumentSurvey = field(default_factory=DocumentSurvey)
    #: The names that stand by themselves in the chain that is being read.
    near: set[str] = field(default_factory=set)
    #: The variable of the last integral, which [F]_a^b is in.
    last_variable: Node | None = None

    def two_readings(self, node: Node, advice: str) -> bool:
        """What is written together stays together, by convention."""
        return self.chooses_other(f"{node.start}", "")

    def notation_of(self, node: Node) -> str:
        """Each unclear text may be read by itself."""
        return f"{node.start}-{node.end}"

    def require_clear_call(self, node: Node) -> None:
        """In print, the name of a known function is that function."""

    def require_no_misspelling(self, head: Node, inner: Node) -> None:
        """A document may name functions as it likes."""

    def seems_function(self, node: Node, key: str) -> bool:
        """Say whether a name before a bracket is called, by how it is used near and far."""
        head, inner, survey = head_of(node), node.children[1], self.survey
        assert head.name
        if head is not node.children[0]:
            exponent = node.children[0].children[1]
            is_inverse = exponent.kind == "neg" and exponent.children[0].value == "1"
            is_called = key in survey.called or (is_inverse and is_bare(inner))
            if head.name.base in MOMENT_NAMES.keys() - {"V"} and exponent.value == "2":
                return is_bare(inner)
            return (
                is_called
                and key not in self.near
                and (key not in survey.alone or not is_inverse or head.name.base in "fghF")
                and exponent.value != "T"
            )
        if key in MOMENT_NAMES and key != "V" and key not in self.near:
            return True
        if self._is_transposed(head) or self.is_declared(head, *MATRIX_WORDS):
            return is_bare(inner) and key not in self.near
        if is_bare(inner) and inner.kind != "number":
            return True
        if key == "pi" and key in self.shadowed and key in survey.called and key not in self.near:
            return True
        if key == "n" and key not in survey.called:
            return False
        if key in self.near or key == "pi" or (key in survey.alone and self.member(head)):
            return False
        if key in survey.alone and key in survey.called:
            return not self.chooses_other(f"{key}(", "")
        if key in survey.alone or key in survey.called or not is_letter(head.name.base):
            return key not in survey.alone
        return not self.chooses_other(f"{key}(", "")

    def transposes(self, base: Node) -> bool:
        """A bare ^T transposes, unless its base is a number."""
        if base.kind == "number" or base.value == "e" or self.is_number(base):
            return False
        is_count = "T" in self.survey.counters or "T" in self.survey.numbers
        return self.is_matrix(base) or not (is_count and self.chooses_other("^T", ""))

    def primed(self, base: Node) -> Term:
        """A prime after a function of small letters is its derivative."""
        nodes = list(base.walk())
        names = {key_of(n): n for n in nodes if n.name and n.value not in ("e", "pi")}
        is_curved = any(n.kind in ("call", "pow") or n.value == "e" for n in nodes)
        is_small = not self.is_matrix(base) and not any(name[0].isupper() for name in names)
        if not is_small or (self.survey.primes_transpose and not is_curved):
            return super().primed(base)
        for among in (self.bound.keys() - self.counting, names.keys()):
            if len(own := names.keys() & among) == 1 and "apply" not in (n.kind for n in nodes):
                return self.derivative(Node("derivative", "", (base, names[own.pop()])))
        return Term("apply", (self.term(base),), "`prime")

    def _is_transposed(self, node: Node) -> bool:
        name = node.name
        if not (name and name.labels.endswith("'")):
            return False
        return self.survey.primes_transpose or name.style == "bold"

    def member(self, node: Node) -> tuple[str, list[Node]] | None:
        """The subscript of an identity matrix is its size, unless a sum runs over it."""
        found = super().member(node)
        is_size = (
            found
            and found[0] == "I"
            and ("I", 1) not in self.survey.families
            and self.survey.indices.isdisjoint(p.value for p in found[1])
        )
        return None if is_size else found

    def argument(self, node: Node) -> Term:
        """A colon may part two arguments, as in BF[H_1 : H_2]."""
        if (node.kind, node.value) == ("chain", ":"):
            return label(":", *map(self.argument, node.children))
        return super().argument(node)

    def name(self, node: Node) -> Term:
        """Return what a name stands for. A prime may transpose it."""
        if not self._is_transposed(node):
            return super().name(node)
        assert node.name
        bare = replace(node.name, labels=node.name.labels[:-1])
        return call(
            "transpose", super().name(replace(node, name=bare, value=node.value.replace("'", "")))
        )

    def variable_of(self, node: Node) -> Node:
        """Return the variable of a sum, an integral or [F]_a^b, which may go unwritten."""
        variable = node.children[1] if node.children[1].name else None
        if node.kind == "between":
            variable = variable or self.last_variable
        elif node.value in ("sum", "product"):
            variable = index_of(node)
        elif node.value == "integral":
            self.last_variable = variable
        return variable or super().variable_of(node)

    def variable_of_gradient(self, body: Node) -> Node:
        """It is the one variable at which all the functions in it are taken."""
        calls = (node for node in body.walk() if node.kind == "apply" and self.is_function(node))
        found = {item for each in calls for item in sides_of(each.children[1])[0]}
        is_plain = not any(node.kind == "given" for node in body.walk())
        if is_plain and len(found) == 1 and (variable := found.pop()).name:
            return variable
        return super().variable_of_gradient(body)

    def big(self, node: Node) -> Term:
        """A sum over i ≠ j is over both, unless j is that of a sum around it."""
        if node.value in ("union", "intersection") or self._is_over_members(node):
            return self._over_family(node)
        if node.value == "integral" and node.children[2:] and node.children[-1].kind == "chain":
            body, variable, only = node.children  # over where a relation holds
            factors = replace(body, bracketed=True), Node("indicator", "", (only,))
            node = replace(node, children=(Node("mul", "", factors), variable))
        partner = partner_of(node) if node.value in ("sum", "product") else None
        if not partner or partner.value in self.bound or self.chooses_other(f"{node.start}", ""):
            return super().big(node)
        inner = replace(node, children=(node.children[0], partner, *node.children[2:]))
        return super().big(replace(node, children=(inner, node.children[1])))

    def _is_over_members(self, node: Node) -> bool:
        is_plain = node.value in ("max", "min") and len(node.children) == 2
        return is_plain and node.children[1].value in ("i", "j")

    def _over_family(self, node: Node) -> Term:
        """Return a union, an intersection or an extreme of members, with its range in its label."""
        variable = index_of(node) or self.variable_of(node)
        body, _, *ends = node.children
        self.survey.indices.add(key_of(variable))
        if len(ends) == 2:
            over = tuple(map(self.end_of_range, ends))
        else:
            over = self.range_of(variable, ends[0] if ends else None, "sum")
        sizes = set(self.sizes.values()) or {var(name) for name in self.survey.counters & {"n"}}
        if not (ends or over[1:]) and len(sizes) == 1:
            over = (ONE, *sizes)
        body = Node("indicator", "", (body,)) if body.kind in ("chain", "in") else body
        return self.bound_over("extreme", body, variable, label(node.value, *over))

    def partial(self, body: Term, member: Term) -> Term:
        """The other members are constants, unless their indices are the same."""
        return partial_derivative(body, member)

    def repeated(self, op: str, terms: list[Term]) -> list[Term] | None:
        """The terms of a + ... + a are as many as those of the last ellipsis."""
        last = next((t for t in self.last_series if t.op in ("sum", "product")), None)
        if not last or len(self.last_series) > 1 or len(set(terms)) > 1 or "infinity" in last.ops:
            return None
        return [bind(op, terms[0], fresh("k", *terms), *last.args[1:])]

    def elided(self, op: str, terms: list[Term], gaps: list[int]) -> list[Term]:
        """An ellipsis with no plain pattern is an unknown function of the terms around it."""
        terms = list(terms)
        for gap in reversed(gaps if terms else ()):
            around = terms[max(0, gap - 1 - (gap == len(terms))) : gap + 1]
            terms.insert(gap, Term("apply", tuple(around), f"`{op} elided"))
        return terms

    def end_of_range(self, node: Node) -> Term:
        """An end such as (∞ - μ)/σ is infinite, with the sign that it has for positive names."""
        term = self.term(node)
        side = _sign_of_infinity(term) if "infinity" in term.ops else 0
        return INFINITY * side if side else term

    def _sample_range(self) -> tuple[Term, ...]:
        """Return 1 and n, if a sample's mean is in use, as in Σ(x_i - x̄)²."""
        alone = self.survey.alone
        has_mean = any(f"{name}bar" in alone for name, count in self.survey.families if count == 1)
        return (ONE, var("N" if "N" in alone and "n" not in alone else "n")) if has_mean else ()

    def range_of(self, variable: Node, within: Node | None, kind: str) -> tuple[Term, ...]:
        """An index without bounds has the only ones that it is seen to have."""
        ranges, letters = self.survey.ranges, self.survey.partners(key_of(variable))
        seen = ranges.get(key_of(variable)) or {e for at in letters for e in ranges.get(at, ())}
        if within is None and kind != "integral":
            known = {tuple(map(self.term, ends)) for ends in seen}
            if len(known) == 1:
                return known.pop()
            usual = self._sample_range() if variable.value == "i" else ()
            if usual and (usual in known or not known):
                return usual
            if not known and letters[0] != key_of(variable):
                return (label(letters[0].lower()),)
        if within and within.name and key_of(within) in ("Omega", "Theta"):
            within = None
        return super().range_of(variable, within, kind)

    def are_events(self, events: tuple[Node, ...], capital: bool, variables: bool = False) -> bool:
        """Only plain capitals and words are events. The rest are the variables of a density."""
        for leaf in (leaf for event in events for leaf in leaves_of(event)):
            found = self.member(leaf) if leaf.name else None
            if found and any(piece.kind != "number" for piece in found[1]):
                return False
            if leaf.name and leaf.name.style == "bold":
                return False
        return capital and super().are_events(events, capital, variables)

    def parted(self, node: Node) -> list[Node]:
        """Before a sum, a P that also stands by itself is a factor, as a precision is."""
        applied = node.applied if node.kind == "probability" else None
        if applied and applied.children[1].kind == "add" and "P" in self.survey.alone:
            return list(applied.children)
        return super().parted(node)

    def _is_energy(self, node: Node) -> bool:
        """Where the text speaks of an error function or an energy, E(w) is no mean."""
        name = head_of(node).name
        is_plain = name and name.base == "E" and not name.style and node.value == "("
        items = node.children[1].items
        is_small = all(item.name and item.name.base[0].islower() for item in items)
        return bool(is_plain) and is_small and "energy" in self.survey.subjects

    def about_chance(self, node: Node) -> Term | None:
        """A function that is seen with its arguments in two orders is no density."""
        if node.kind == "apply" and self._is_energy(node):
            return None
        if node.kind == "apply" and head_of(node).value == "q":
            names = frozenset(item.value for item in node.children[1].items)
            if len(self.survey.orders.get(("q", names), ())) > 1:
                return None
        return super().about_chance(node)

    def takes_other_convention(self, law: str) -> bool:
        """A law takes a rate by convention, and perhaps a scale."""
        return self.chooses_other(law, "")
