"""Sums, products, powers and brackets."""

from __future__ import annotations

import itertools
from dataclasses import replace

from exact_bayes.exact.errors import FormulaError
from exact_bayes.exact.formula.grammar.calls import Calls
from exact_bayes.exact.formula.grammar.means import with_means
from exact_bayes.exact.formula.grammar.names import mentions
from exact_bayes.exact.formula.grammar.words import word_type
from exact_bayes.exact.formula.latex import outermost
from exact_bayes.exact.formula.scanner import Token
from exact_bayes.exact.formula.spelling import MOMENT_NAMES
from exact_bayes.exact.formula.tree import Node

_OPERANDS = frozenset(
    ["NUMBER", "NAME", "WORD", "OPEN", "GROUP", "COMMAND", "BEGIN", "PREFIX", "DOTS"]
)
_FENCES = {"||": "abs", "‖‖": "norm", "⌊⌋": "floor", "⌈⌉": "ceiling"}
_STATEMENTS = ("chain", "type", "in", "independent", "follows")
_UNSEEN = "this has two readings, as braces do not print. Use brackets."


def _unsigned(node: Node) -> Node:
    while node.kind == "neg" and not node.bracketed:
        node = node.children[0]
    return node


class Arithmetic(Calls):
    """The rules for expressions."""

    def next_type(self) -> str:
        """Return what the next token is, where it follows an operand."""
        token, frame = self.peek(), self.frame
        if token.type == "WORD":
            following = [self.peek(ahead) for ahead in range(1, 4)]
            is_text = not self.printed or token.note == "text" or token.style == "rm"
            return word_type(token, following, frame.last, frame.events) if is_text else "WORD"
        if token.type not in ("BAR", "NORM"):
            return token.type
        if frame.open_bars:
            return "FENCE_CLOSE"
        if token.type == "BAR" and self.peek(1).type == "SUB":
            return "AT"
        count = sum(each.type == token.type for each in self.to_come())
        is_double = count == 2 and self.peek(1).type == token.type
        return "GIVEN" if frame.events or count % 2 or is_double else "FENCE_OPEN"

    def starts_factor(self) -> bool:
        """Say whether a factor comes next, with no sign before it."""
        if self.frame.integrals and self.at_differential():
            return False
        kind = self.next_type()
        return kind in _OPERANDS or kind == "FENCE_OPEN" or (kind == "TEXT" and self.brackets > 1)

    def sum(self) -> Node:
        """Read terms joined by + and -."""
        terms = [self.product()]
        while sign := self.takes("PLUS", "MINUS"):
            term = self.product()
            if term.kind == "between" and not term.bracketed:
                raise self.error(term, "put what is evaluated between two limits in brackets.")
            terms.append(self._with_sign(sign, term))
        whole = self.node("add", terms) if terms[1:] else terms[0]
        for place, term in enumerate(terms[:-1] if self.printed else ()):
            if longer := self._reaching(term, terms[:place], terms[place + 1 :]):
                kept = [*terms[:place], *longer]
                return self.either(self.node("add", kept) if kept[1:] else kept[0], whole)
        first = terms[0].children[0] if terms[0].kind == "unclear" else terms[0]
        if self.printed and terms[1:] and first.kind == "derivative" and not first.bracketed:
            body, *variables = first.children
            if body.start > variables[0].start and not body.bracketed:  # d/dx may reach past a +
                body = self.node("add", (body, *terms[1:]))
                return self.either(whole, replace(first, children=(body, *variables), end=body.end))
        return whole

    def _reaching(self, term: Node, earlier: list[Node], later: list[Node]) -> list[Node]:
        """Let a sum that ends a term take in later terms that bear its index. Return all terms."""
        if term.bracketed or not term.children:
            return []
        is_sum = (term.kind, term.value) == ("big", "sum")
        inner = 0 if is_sum else -1
        if (is_sum or term.kind in ("neg", "mul")) and (
            found := self._reaching(term.children[inner], earlier, later)
        ):
            body, rest = found[0], found[1:]
        elif is_sum and (letter := term.children[1].name and term.children[1].value):
            count = max(
                (p + 1 for p, each in enumerate(later) if mentions(each, letter)), default=0
            )
            if not count or any(mentions(each, letter) for each in earlier):
                return []
            body, rest = self.node("add", (term.children[0], *later[:count])), later[count:]
        else:
            return []
        children = list(term.children)
        children[inner] = body
        return [replace(term, children=tuple(children), end=body.end), *rest]

    def _with_sign(self, sign: Token, operand: Node) -> Node:
        return self.node("neg", (sign, self._seen(operand))) if sign.type == "MINUS" else operand

    def _seen(self, node: Node) -> Node:
        """Refuse a term that only the braces of LaTeX hold together, since they do not print."""
        if node.kind in ("add", "neg", "mul") and node.value == "unseen":
            raise self.error(node, _UNSEEN)
        return node

    def product(self) -> Node:
        """Read factors, up to the next + or -."""
        factors = [self.signed()]
        while True:
            if sign := self.takes("TIMES", "OVER"):
                if sign.type == "TIMES" and self.printed:
                    self.takes("TIMES")  # repeated at the start of a new row
                if not (self.frame.integrals and self.at_differential()):
                    factor = self._seen(self.signed())
                    factors.append(self._divisor(sign, factor) if sign.type == "OVER" else factor)
            elif self.next_type() == "AT":
                self.pop()
                factors = [self._between(self.times(factors))]
            elif self.starts_factor():
                if self.peek().type == "GROUP" and self.peek(1).type in ("PLUS", "MINUS"):
                    raise self.error(self.peek(), _UNSEEN)
                factors += self._beside(factors.pop(), self._seen(self.signed()))
            else:
                factors = with_means(self, factors)
                return self.times(list(map(self._seen, factors)) if factors[1:] else factors)

    def _run(self) -> list[Node]:
        factors = []
        while self.starts_factor():
            factors.append(replace(self.signed(), juxtaposed=True))
        return factors

    def _divisor(self, sign: Token, divisor: Node) -> Node:
        alone = self.node("reciprocal", (sign, divisor))
        if not (run := self._run()):
            return alone
        together = self.node("reciprocal", (sign, self.times([divisor, *run])))
        below, right = divisor.text, run[0].text
        advice = (
            f"Write .../({below}*{right}) to divide by {right}, or .../{below} * {right} to "
            "multiply by it."
        )
        apart = self.times([alone, *run])
        if divisor.bracketed or run[0].bracketed or run[0].kind in ("big", "call"):
            return self.refuse_or_keep(run[0], apart, together, advice, firm=True)
        is_half = self.source[max(0, sign.start - 1) : sign.start].isdecimal()
        return self.refuse_or_keep(run[0], together, apart, advice, firm=not is_half)

    def _beside(self, before: Node, right: Node) -> list[Node]:
        """Return two factors with no sign between them, unless people read them in two ways."""
        left, right = _unsigned(before), replace(right, juxtaposed=True)
        if left.kind == "number" and not left.bracketed:
            if self.source[right.start] in "0123456789.½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞":
                raise right.error("a sign is missing between two numbers.")
            kinds = [part.kind for part in right.walk()]
            if kinds == ["mul", "number", "reciprocal", "number"] and "frac" in right.text:
                problem = "this may be a mixed number or a product."
                advice = f"{problem} Put + or \\cdot before the fraction."
                if not self.printed:
                    raise right.error(advice)
                mixed = self.node("add", (left, right))
                mixed = mixed if left is before else replace(before, children=(mixed,))
                return [self.either(self.times([before, right]), mixed)]
        touching = left.end == right.start and right.text[:1].isalpha()
        if left.kind == "pow" and not left.bracketed and touching:
            base, exponent = left.children
            if (base.kind == "number" or base.value == "e") and not exponent.bracketed:
                raise right.error(
                    f"this has two readings. Write {base.text}^({exponent.text}*{right.text}) "
                    f"or {left.text} * {right.text}."
                )
        return [before, right]

    def signed(self, applies: bool = True) -> Node:
        """Read one factor with its sign. Unless it `applies`, a name takes no arguments."""
        self.enter()
        if sign := self.takes("PLUS", "MINUS"):
            node = self._with_sign(sign, self.signed(applies))
        else:
            node = self._primary()
            while True:
                before = node
                if self.peek().type in ("POWER", "SUB") or self.peek().value == "'":
                    node = self.scripted(self._seen(node))
                if applies and self._is_applied(node):
                    node = self._applied(node)
                elif self.peek().type == "POSTFIX" and self.peek().value != "'":
                    node = self._postfix(node, self.pop())
                if node is before:
                    break
        self.depth -= 1
        return node

    def _postfix(self, operand: Node, sign: Token) -> Node:
        if sign.value == "%":
            if operand.kind != "number" or operand.bracketed or operand.value.endswith("%"):
                raise self.error(sign, "'%' only follows a number, as in 20%.")
            return replace(operand, value=operand.value + "%", end=sign.end)
        if operand.text.endswith("!") and self.printed:
            return self.closed(self.node("accent", operand.children[:1], "!!"), operand)
        if operand.text.endswith("!"):
            raise self.error(sign, "write (n!)! if that is meant by '!!'.")
        return self.node("call", (self._seen(operand), sign), "factorial")

    def _primary(self) -> Node:
        token = self.peek()
        match token.type:
            case "NUMBER" if self.latex and token.value in "01" and self.peek(1).type == "SUB":
                return self.leaf("name", self.pop())  # a vector or a matrix of zeros or ones
            case "NUMBER" if self.latex and token.value == "1" and self._opens_relation(1):
                return self.leaf("name", self.pop())  # an indicator
            case "NUMBER":
                return self.leaf("number", self.pop())
            case "DOTS":
                return self.leaf("dots", self.pop())
            case "NAME":
                return self.name_of(self.pop())
            case "TEXT" if self.brackets > 1:
                return self.leaf("name", self.pop())
            case "WORD":
                return self.word(self.pop())
            case "PREFIX":
                return self._bracketless(self.pop(), "sqrt", [])
            case "COMMAND" if token.value in ("max", "min") and self.peek(1).type != "SUB":
                return self.word(self.pop())
            case "COMMAND":
                return self.command()
            case "BEGIN":
                return self.environment()
            case "GROUP":
                return self._group()
            case "OPEN":
                return self.bracket()
            case "BAR" | "NORM":
                self.pop()
                self.frame.open_bars += 1
                inner = self.sum()
                if not self.takes(token.type):
                    raise self.unexpected()
                self.frame.open_bars -= 1
                return self._fenced(token, inner, "abs" if token.type == "BAR" else "norm")
        raise self.unexpected()

    def _opens_relation(self, ahead: int) -> bool:
        """Say whether a token to come opens a bracket that holds a relation."""
        if self.peek(ahead).type != "OPEN":
            return False
        inside = outermost(self.frame.pending[: -1 - ahead][::-1])
        kinds = itertools.takewhile(lambda kind: kind != "CLOSE", (t.type for t in inside))
        return not {"RELATION", "IN"}.isdisjoint(kinds)

    def _fenced(self, opener: Token, inner: Node, function: str) -> Node:
        if function == "norm" and self.peek().type == "SUB":
            self.pop()
            kind = "".join(token.value for token in self.argument())
            if kind in ("1", "oo", "F") and self.printed:
                return self.closed(self.node("accent", (inner,), f"norm{kind}"), opener)
            if kind != "2":
                raise self.error(opener, "the only norm that is known is the Euclidean one.")
        return replace(self.closed(self.node("call", (inner,), function), opener), bracketed=False)

    def _group(self) -> Node:
        opener, contents, _ = self.enclosed()
        for token in outermost(contents):
            if token.type == "COMMAND" and token.value in ("choose", "over"):
                place = next(p for p, each in enumerate(contents) if each is token)
                build = self.binomial if token.value == "choose" else self.fraction
                return build(opener, contents[:place], contents[place + 1 :])
        if not contents and self.peek().type in _OPERANDS:
            return self.signed()
        inner = self.inside(contents, self.statement, self.frame.events)
        if inner.value == "," and not any(item.kind in _STATEMENTS for item in inner.children):
            return replace(self.closed(inner, opener), kind="set", value="")
        if not inner.bracketed and (inner.kind == "add" or self._is_raised_in_part(inner)):
            inner = replace(inner, value="unseen")
        return replace(self.closed(inner, opener), bracketed=inner.bracketed or not inner.name)

    def _is_raised_in_part(self, group: Node) -> bool:
        """Say whether a power follows, which in print would seem to be of the last letter alone."""
        is_run = group.kind == "mul" and not group.children[-1].bracketed
        return self.printed and self.peek().type == "POWER" and (is_run or group.kind == "neg")

    def bracket(self, events: bool = False) -> Node:
        opener, contents, closer = self.enclosed()
        brackets = opener.value + closer.value
        if brackets in _FENCES:
            return self._fenced(opener, self.inside(contents, self.sum), _FENCES[brackets])
        inner = self.inside(contents, self.statement, events or self.frame.events)
        items = inner.children if inner.value == "," and not inner.bracketed else ()
        if items and not any(item.kind in _STATEMENTS for item in items):
            kind = {"{}": "set", "[]": "array"}.get(brackets, "")
            if len(items) == 2 and brackets in ("()", "[]", "(]", "[)"):
                return self.node("interval", (opener, *items, closer), brackets)
            if kind:
                return self.node(kind, (opener, *items, closer))
        if brackets == "⟨⟩" and len(items) == 2 and self.peek().type != "SUB":
            return self.closed(self.node("inner", items), opener)
        if brackets == "⟨⟩":
            measure = [self.inside(self.argument(), self.statement)] if self.takes("SUB") else []
            return self.closed(self.node("average", (inner, *measure)), opener)
        if brackets not in ("()", "[]", "{}"):
            raise self.mismatch(opener, closer)
        inner = replace(inner, value="") if inner.value == "unseen" else inner
        node = self.closed(inner, opener)
        if self.latex and self.peek().type in ("SUB", "POWER") and brackets != "{}":
            before = self.mark()
            try:
                if (between := self._between(node, bracketed=True)).children[2:]:
                    return between
            except FormulaError:
                pass
            self.rewind(before)
        return node

    def _between(self, body: Node, bracketed: bool = False) -> Node:
        """Read the limits of [F]_a^b. With one limit, the body is evaluated there."""
        under, over = self.limits()
        low = self.inside(under, self.statement)
        if bracketed and not body.text.startswith(("[", "\\")) and low.kind != "chain":
            return body
        named = low.kind == "chain" and low.value == "="
        variable, low = low.children if named else (self.node("mark", (body,)), low)
        ends = [low]
        if over:
            high = self.inside(over, self.statement)
            ends.append(high.children[1] if (high.kind, high.value) == ("chain", "=") else high)
        is_entry = over and not named and (low.kind == "mul" or high.kind == "neg")
        if bracketed and ((not over and not named) or (is_entry and high.text == "-1")):
            return replace(body, children=())
        variable = replace(variable, children=())
        node = self.closed(self.node("between", (body, variable, *ends)), body)
        return replace(node, bracketed=bracketed)

    def _is_applied(self, node: Node) -> bool:
        token = self.peek()
        head = node.children[0] if node.kind == "pow" and not node.bracketed else node
        if not head.name or head.bracketed or head.value in ("e", "oo"):
            return False
        is_moment = head.name.base in MOMENT_NAMES and self.latex
        if is_moment and head.name.style == "bb" and head is node and token.type != "OPEN":
            return self.starts_factor()
        if self.printed and node.text == "E" and token.value in (*"XYZ",) and not token.style:
            return not self.frame.events
        if is_moment and head is node and len(head.name.base) > 1 and token.type != "OPEN":
            return token.type == "GROUP" or (token.type == "WORD" and self.peek(1).type != "WORD")
        is_set = token.value == "{" and (is_moment or head.name.base in ("1", "I"))
        return token.type == "OPEN" and (token.value in ("(", "[") or is_set)

    def _applied(self, head: Node) -> Node:
        """Read a name and its bracket: a call, a product or a subscript, as the reader will say."""
        opener = self.peek()
        if opener.type != "OPEN":  # E reaches over a product, and Var over one factor
            is_short = head.name and len(head.name.base) == 1
            inner = self.times(self._run()) if is_short else self.signed(applies=False)
            return self.node("apply", (head, replace(inner, bracketed=True)), "[")
        is_word = head.name and head.name.style in ("rm", "bb", "cal") and self.latex
        base = head.name.base if head.name and head.applied else head.value  # as in E_{q(z)}[...]
        is_moment = base in MOMENT_NAMES.keys() - {"V"} and base not in self.families
        subscripts = opener.value == "[" and opener.start == head.end and not self.printed
        if subscripts and head.name and not (is_word or is_moment or opener.end > opener.start + 1):
            below = self.inside(self.enclosed()[1], self.statement).items
            node = self.named(replace(head.name, below=head.name.below + below), head)
            return replace(self.closed(node, head), kind="index", value=head.value, bracketed=False)
        return self.node("apply", (head, self.bracket()), opener.value)
