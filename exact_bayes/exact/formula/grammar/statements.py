"""Relations, declarations and connectives."""

from __future__ import annotations

import re
from dataclasses import replace

from exact_bayes.exact.formula.grammar.arithmetic import Arithmetic
from exact_bayes.exact.formula.grammar.events import as_event
from exact_bayes.exact.formula.grammar.words import TYPES
from exact_bayes.exact.formula.scanner import Token
from exact_bayes.exact.formula.tree import Node

_BINDING = {"ENTAILS": 1, "IFF": 2, "IMPLIES": 3, "OR": 4, "AND": 5}
_NUMBER_SETS = {"Z": "integer", "N": "natural", "R": "real", "integers": "integer", "reals": "real"}
_SHARED = ("type", "in", "follows")


def _declared(within: Node) -> str | None:
    """Return the type that a set of numbers, vectors or matrices stands for."""
    base = within.children[0] if within.kind == "pow" else within
    if not base.name or base.name.base not in _NUMBER_SETS or base.name.style == "cal":
        return None
    if base is not within:
        return "matrix" if within.children[1].kind == "mul" else "vector"
    marks = base.name.labels.lstrip("^") + "".join(piece.value for piece in base.name.below)
    sign = {"": "", "0": "", "+": "positive ", ">0": "positive ", ">=0": "nonnegative "}.get(marks)
    return None if sign is None else sign + _NUMBER_SETS[base.name.base]


class Statements(Arithmetic):
    """The rules for whole formulas."""

    def whole(self, tokens: list[Token]) -> Node:
        """Return the tree of all the tokens."""
        node = self.inside(tokens, self.statement)
        is_independence = node.children and node.children[0].kind == "independent"
        if node.kind == "given" and node.value != "given" and not is_independence:
            hint = " Outside P(), bars come in pairs, as in |x|." * (node.value == "|")
            raise node.children[1].error(f"{node.value!r} cannot stand before this.{hint}")
        return replace(node, value="") if node.value == "unseen" else node

    def statement(self) -> Node:
        """Read all that a bracket can hold: a list, and perhaps the list that it is given."""
        subject = self._list()
        if self.next_type() not in ("GIVEN", "SEMICOLON"):
            if self.next_type() == "PROSE":
                problem = f"the word {self.peek().value!r} has no meaning here."
                raise self.error(self.peek(), f"{problem} If it is a name, put it in backticks.")
            return subject
        sign = self.pop()
        value = "‖" if sign.type == "BAR" and self.takes("BAR") else sign.value.lower()
        self.enter()
        condition = self.statement()
        self.depth -= 1
        *others, last = condition.items
        if last.kind != "follows" or self.brackets > 1:
            return self.node("given", (subject, condition), value)
        # In `y | a, b ~ Law`, the law is that of y.
        given = [item.children[0] if item.kind == "follows" else item for item in (*others, last)]
        listed = self.node("and", given, ",") if others else given[0]
        return self.node(
            "follows", (self.node("given", (subject, listed), "|"), last.children[1]), last.value
        )

    def _list(self) -> Node:
        """Read what commas part; in `n, k integer` the type holds for both names."""
        items = [self._connected(0)]
        while self.takes("COMMA"):
            items.append(self._connected(0))
        for place in reversed(range(len(items) - 1)):
            following = next(
                item for item in items[place + 1 :] if item.kind != "dots" or item is items[-1]
            )
            if items[place].name and following.kind in _SHARED and not self.frame.events:
                items[place] = replace(following, children=(items[place], *following.children[1:]))
        return self.node("and", items, ",") if items[1:] else items[0]

    def _connected(self, floor: int) -> Node:
        node = self._relation()
        while _BINDING.get(kind := self.next_type(), 0) > floor:
            self.pop()
            self.enter()
            right = self._connected(_BINDING[kind] - (kind == "IMPLIES"))
            self.depth -= 1
            goes_on = kind in ("AND", "OR") and node.kind == kind.lower() and not node.bracketed
            if kind == "IFF" and node.kind == "iff" and not node.bracketed:
                raise right.error("a second 'iff' needs brackets.")
            node = self.node(kind.lower(), (*(node.children if goes_on else (node,)), right))
        return node

    def _negation(self) -> Token | None:
        token = self.peek()
        is_word = token.type == "WORD" and token.value.lower() == "not"
        return self.pop() if is_word or token.value == "!" else self.takes("NOT", "TILDE")

    def _event(self) -> Node:
        if not (sign := self._negation()):
            return as_event(self.sum())
        self.enter()
        node = self.node("not", (sign, self._event()))
        self.depth -= 1
        return node

    def _relation(self) -> Node:
        if sign := self._negation():
            self.enter()
            operand = self._relation()
            self.depth -= 1
            target = operand.children[0] if operand.kind == "given" else operand
            if (target.kind, target.value) == ("independent", "infix") and not operand.bracketed:
                raise self.error(sign, "this has two readings. Write (not A) ⊥ B or not (A ⊥ B).")
            return self.node("not", (sign, operand))
        left = self.sum()
        match self.next_type():
            case "MARK" if self.frame.events and self.peek().value == "∖":
                self.pop()
                without = self.node("not", (self._event(),))
                if self.next_type() in _BINDING:
                    raise self.error(self.peek(), "a difference of events needs brackets here.")
                return self.node("and", (as_event(left), without))
            case "RELATION":
                sides, signs = [left], []
                while sign := self.takes("RELATION"):
                    signs.append(sign.value)
                    sides.append(self.sum())
                chain = self.node("chain", sides, " ".join(signs))
                is_given = self.printed and self.next_type() == "TILDE"  # as in Y | X = x ~ Law
                return self._follows(chain, self.pop()) if is_given else chain
            case "IN" | "NOT":
                return self._membership(left)
            case "TYPE" | "FILLER":
                words = []
                while (kind := self.next_type()) in ("TYPE", "FILLER"):
                    words += [TYPES[self.peek().value]] if kind == "TYPE" else []
                    self.pop()
                return self.node("type", (left, self.frame.last), " ".join(words))
            case "INDEPENDENT":
                return self._independent(left)
            case "TILDE":
                return self._follows(left, self.pop())
        return left

    def _independent(self, left: Node) -> Node:
        self.pop()
        if self.peek().value == "of":
            self.pop()
        events, self.frame.events = self.frame.events, True
        node = self.node("independent", (as_event(left), self._event()), "infix")
        if self.next_type() == "GIVEN":
            self.pop()
            node = self.node("given", (node, self._event()), "|")
        self.frame.events = events
        return node

    def _follows(self, left: Node, sign: Token) -> Node:
        """Read the law after `~`, whose name may be that of a function, as Beta's is."""
        iid = bool(re.search(r"i\W*i\W*d|ind", sign.note))
        if self.peek().value.replace(".", "") == "iid":
            iid = bool(self.pop())
        if self.peek().type == "WORD" and self.peek(1).type == "OPEN":
            head = self.name_of(self.pop())
            law = self.node("apply", (head, self.signed()), "(")
        else:
            law = self.product()
        iid = bool(self.pop()) if self.peek().value == "iid" else iid
        return self.node("follows", (left, law), "iid" * iid)

    def _membership(self, element: Node) -> Node:
        denial = self.pop() if self.next_type() == "NOT" else None
        if self.peek().value.lower() != "in":
            raise self.error(denial or self.peek(), "'not' cannot stand here.")
        self.pop()
        within = self.sum()
        if declared := _declared(within):
            node = replace(self.node("type", (element, self.frame.last), declared), applied=within)
        elif (within.kind != "set" and within.text.rstrip().endswith(("\\}", "rbrace"))) or (
            within.kind != "set" and within.text.startswith("{") and within.text.endswith("}")
        ):
            node = self.node("in", (element, self.node("set", (within,))))
        else:
            node = self.node("in", (element, within))
        return self.node("not", (node,)) if denial else node
