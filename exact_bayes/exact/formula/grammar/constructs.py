"""The constructs of LaTeX: fractions, roots, sums, integrals, derivatives, cases and matrices."""

from __future__ import annotations

from dataclasses import replace

from exact_bayes.exact.formula.commands import ACCENTS
from exact_bayes.exact.formula.grammar.cursor import split
from exact_bayes.exact.formula.grammar.layout import PUNCTUATION, without_layout
from exact_bayes.exact.formula.grammar.names import NameRules, mentions
from exact_bayes.exact.formula.latex import outermost
from exact_bayes.exact.formula.scanner import Token
from exact_bayes.exact.formula.tree import Name, Node

_FRACTIONS = frozenset(["frac", "dfrac", "tfrac", "cfrac", "nicefrac", "sfrac"])
_SERIES = {"sum": "sum", "prod": "product"}
_JOINS = {"bigcup": "union", "bigcap": "intersection"}
_INTEGRALS = {"int": 1, "iint": 2, "iiint": 3}
_EXTREMES = frozenset(["lim", "max", "min", "sup", "inf", "argmax", "argmin"])
_MATRICES = frozenset(["matrix", "pmatrix", "bmatrix", "smallmatrix", "array", "vmatrix"])
_CASE_WORDS = frozenset(["if", "for", "when", "where"])
_USUAL_VARIABLES = frozenset("stuvwxyz")
_OTHERWISE = frozenset(["otherwise", "else", "elsewhere", "o.w", "ow"])


def _is_d(token: Token) -> bool:
    return (token.type, token.value) in (("WORD", "d"), ("COMMAND", "partial"))


def factors_of(node: Node) -> list[Node]:
    """Return the factors of a product that has no brackets, or else the node."""
    if node.kind != "mul" or node.bracketed:
        return [node]
    first, *rest = (factor for child in node.children for factor in factors_of(child))
    return [replace(first, juxtaposed=node.juxtaposed), *rest]


def _leading(node: Node) -> Node:
    while node.kind in ("unclear", "reciprocal", "mul") and not node.bracketed:
        node = node.children[0]
    return node


class Constructs(NameRules):
    """The rules for commands and environments."""

    def operand(self) -> Node:
        """Read an argument of LaTeX as an expression."""
        return replace(self.inside(self.argument(), self.sum), bracketed=True)

    def command(self) -> Node:
        """Read a command with its arguments."""
        token = self.pop()
        name = token.value
        if name == "arg" and self.peek().value in ("max", "min"):
            name += self.pop().value
        if name in _SERIES:
            return self._series(token, _SERIES[name])
        if name in _JOINS and self.printed:
            return self._joined(token, _JOINS[name])
        if name in _INTEGRALS:
            return self._integral(token, _INTEGRALS[name])
        if name in _EXTREMES and self.peek().type == "SUB":
            return self._extreme(token, name)
        if name in _FRACTIONS:
            return self.fraction(token, self.argument(), self.argument())
        if name in ("binom", "dbinom", "tbinom"):
            return self.binomial(token, self.argument(), self.argument())
        if name == "sqrt":
            degree = self.enclosed()[1] if self.peek().value == "[" else None
            operands = [self.operand(), *([self.inside(degree, self.sum)] if degree else [])]
            return self.closed(self.node("call", operands, "root" if degree else "sqrt"), token)
        if name in ACCENTS:
            marked = self.inside(self.argument(), self.statement, self.frame.events)
            return self.accented(token, ACCENTS[name], replace(marked, bracketed=False))
        if name in ("nabla", "partial") and self.peek().type == "SUB":
            self.pop()
            return self._derivative(token, [self.operand()])
        if name == "nabla" and self.printed and self.peek().type != "POWER":
            return self._derivative(token, [self.node("mark", (token,))])
        typed = self.source[token.start : token.end]
        raise self.error(token, f"the command {typed} is not one that formulas can use.")

    def binomial(self, first: Token, top: list[Token], bottom: list[Token]) -> Node:
        """Read a binomial coefficient or, with a list below, a multinomial one."""
        above, below = self.inside(top, self.sum), self.inside(bottom, self.statement)
        kind = "binomial" if len(below.items) == 1 else "multinomial"
        return self.closed(self.node("call", (above, *below.items), kind), first)

    def fraction(self, first: Token, top: list[Token], bottom: list[Token]) -> Node:
        """Read a quotient, or a derivative in Leibniz's notation."""
        if top and bottom[1:] and _is_d(top[0]) and _is_d(bottom[0]):
            is_marked = top[0].type == "COMMAND" or top[0].style == "rm"
            if is_marked or bottom[1].type in ("WORD", "COMMAND", "GROUP"):
                return self._leibniz(first, top, bottom)
        above, below = (replace(self.inside(p, self.sum), bracketed=True) for p in (top, bottom))
        return self.closed(self.node("mul", (above, self.node("reciprocal", (below,)))), first)

    def _leibniz(self, first: Token, top: list[Token], bottom: list[Token]) -> Node:
        order, body = 1, top[1:]
        if body and body[0].type == "POWER":
            count, body = (
                (body[2:3], body[4:])
                if body[1:] and body[1].type == "GROUP"
                else (
                    body[1:2],
                    body[2:],
                )
            )
            if not count or not count[0].value.isdecimal() or len(count[0].value) > 2:
                raise self.error(first, "the order of a derivative is a whole number.")
            order = int(count[0].value)
        marked = [token._replace(type="D") if _is_d(token) else token for token in bottom]
        variables = [self.inside(part, self.sum) for part in split(marked, "D")[1:]]
        if len(variables) < order:  # the powers below count derivatives, as in dx^2
            repeated = []
            for variable in variables:
                is_power = variable.kind == "pow" and variable.children[1].value.isdecimal()
                times = min(int(variable.children[1].value[:3]), order) if is_power else 1
                repeated += [variable.children[0] if is_power else variable] * times
            variables = repeated
        if len(variables) != order:
            raise self.error(first, "the orders above and below this derivative differ.")
        if not body:
            return self._derivative(first, variables)
        return self.closed(
            self.node("derivative", (self.inside(body, self.sum), *variables)), first
        )

    def _derivative(self, first: Token, variables: list[Node]) -> Node:
        """Read what an operator differentiates: all up to the next + or -."""
        if self.printed and self.peek().type == "TIMES":
            self.pop()
        body = self.product()
        if body.kind == "between" and not body.bracketed and len(body.children) == 3:
            slope = self.node("derivative", (first, body.children[0], *variables))
            return replace(body, children=(slope, *body.children[1:]), start=first.start)
        factors = factors_of(body)
        whole = self.node("derivative", (first, self.times(factors), *variables))
        if not (self.printed and factors[1:]):
            return whole
        alone = self.times([self.node("derivative", (first, factors[0], *variables)), *factors[1:]])
        closes = factors[0].bracketed and self.source[factors[0].end - 1] in ")]"
        return self.either(alone, whole) if closes else self.either(whole, alone)

    def limits(self) -> tuple[list[Token], list[Token]]:
        """Take what stands under and over an operator."""
        found: dict[str, list[Token]] = {}
        while sign := self.takes(*({"SUB", "POWER"} - set(found))):
            token, after = self.peek(), self.peek(1)
            if token.type == "NUMBER" and len(token.value) > 1 and not self.printed:
                advice = f"Write {{{token.value}}} in braces, or a space after {token.value[0]}."
                raise self.error(token, f"this has two readings. {advice}")
            signed = token.type == "PLUS" and after.value == "oo"
            found[sign.type] = tokens = [self.pop(), self.pop()] if signed else self.argument()
            if tokens and tokens[0].value == "substack":
                tokens[:] = [
                    t._replace(type="COMMA") if t.type == "ROW" else t for t in tokens[2:-1]
                ]
        return found.get("SUB", []), found.get("POWER", [])

    def _ranges(self, first: Token, under: list[Token], over: list[Token]) -> list[list[Node]]:
        """Return each variable of a sum, followed by its bounds, its set or its condition."""
        if not under:
            return [[self.node("mark", (first,))]]
        high = self.inside(over, self.sum) if over else None
        ranges: list[list[Node]] = []
        under = under[1:] if under[1:] and under[0].value == "all" else under
        # All of these part a variable from its condition.
        parting = {id(t) for t in outermost(under) if t.type == "SEMICOLON" or t.value == "|"}
        if under[2:] and under[1].value == ":" and under[3:]:
            parting.add(id(under[1]))
        is_given = sum(token.value == "|" for token in under) < 2
        under = [t._replace(type="COMMA") if is_given and id(t) in parting else t for t in under]
        for item in self.inside(under, self.statement).items:
            sides, known = item.children, [each[0].value for each in ranges]
            if item.name:
                ranges.append(
                    [item] + [self.node("number", (item,), "1"), high or item] * bool(high)
                )
                ranges[-1][1:2] = [replace(low, children=()) for low in ranges[-1][1:2]]
            elif item.kind in ("number", "neg") and high and self.printed:
                ranges.append([self.node("mark", (first,)), item, high])
            elif item.kind == "mul" and all(side.name for side in sides) and not high:
                ranges += [[side] for side in sides]
            elif (item.kind, item.value) == ("chain", "=") and high and sides[0].name:
                ranges = [[each[0], sides[1], high] for each in (*ranges, sides)]
            elif item.kind == "chain" and item.value in ("<= < <=", "<= != <=") and not high:
                ranges += [[side, sides[0], sides[3]] for side in sides[1:3]]  # over pairs
                order = replace(item, value=item.value.split()[1], children=sides[1:3])
                ranges[-1].append(self.node("such that", (order,)))
            elif (item.kind, item.value) == ("chain", "<= <=") and sides[1].name and not high:
                ranges.append([sides[1], sides[0], sides[2]])
            elif ((item.kind, item.value) == ("chain", "= :") and sides[0].name and not high) or (
                item.kind == "in" and sides[0].name and not high
            ):
                ranges.append(list(sides))
            elif item.kind == "not" and sides[0].kind == "in" and not (known or high):
                ranges.append([sides[0].children[0], self.node("such that", (item,))])
            elif item.kind in ("chain", "type", "not") and (known or (sides[0].name and not high)):
                ranges += [[sides[0]]] * (not known)
                ranges[-1].append(self.node("such that", (item,)))
            else:
                raise self.error(item, f"give both bounds, as in \\{first.value}_{{k=0}}^{{n}}.")
        return ranges

    def _shared_limits(self, first: Token) -> tuple[list[Token], list[Token]]:
        """Take the limits of a sum. Two signs may share one condition, such as i < j."""
        if (self.peek().type, self.peek().value) == (first.type, first.value):
            before = self.mark()
            self.pop()
            under, over = self.limits()
            if not over and any(token.value in ("<", "!=") for token in under):
                return under, over
            self.rewind(before)
        return self.limits()

    def _series(self, first: Token, kind: str) -> Node:
        ranges = self._ranges(first, *self._shared_limits(first))
        if self.peek().type == "DOTS":
            raise self.unexpected()
        factors = factors_of(self.product())
        letters = [each[0].value for each in ranges]

        def reaching(count: int) -> Node:
            node = self.times(factors[:count])
            for variable, *rest in reversed(ranges):
                node = self.node("big", (first, node, variable, *rest), kind)
            return self.times([node, *factors[count:]])

        if kind == "sum":
            return reaching(len(factors))
        bigs = [place for place, factor in enumerate(factors) if _leading(factor).kind == "big"]
        again = (p for p in bigs if p and _leading(factors[p]).children[1].value in letters)
        end = next(again, len(factors))
        moving = [p for p in range(end) if any(mentions(factors[p], name) for name in letters)]
        last = max(moving, default=0) + 1
        if last == end or not (self.printed or last in bigs):
            return reaching(end)
        # Factors without the index may stand inside the product or after it.
        count = ranges[0][2].value if len(ranges[0]) == 3 and ranges[0][2].name else ""
        marked = (p for p in range(last, end) if count and mentions(factors[p], count))
        parted = (p for p in range(last, end) if not factors[p].juxtaposed or p in bigs)
        cut = next(parted, end)
        if next(marked, end) < cut:
            return self.either(reaching(last), reaching(end))
        if cut == end:
            return self.either(reaching(end), reaching(last))
        advice = "Put what the product runs over in brackets, with the product's sign."
        return self.either(reaching(cut), reaching(end), advice)

    def _joined(self, first: Token, kind: str) -> Node:
        """Read the union or the intersection of a family of events."""
        ranges, node = self._ranges(first, *self.limits()), self.sum()
        if sign := self.takes("RELATION"):
            node = self.node("chain", (node, self.sum()), sign.value)
        for variable, *rest in reversed(ranges):
            node = self.node("big", (first, node, variable, *rest), kind)
        return node

    def at_differential(self) -> bool:
        """Say whether the `dx` of an open integral comes next."""
        token, after = self.peek(), self.peek(1)
        is_variable = after.type in ("WORD", "GROUP") or after.value in ACCENTS
        return (token.type, token.value) == ("WORD", "d") and (is_variable or token.style == "rm")

    def _differential(self, first: Token, body: Node, ends: list[Node]) -> tuple[Node, Node]:
        if not self.at_differential():
            raise self.error(first, "write an integral as \\int_{a}^{b} ... dx.")
        self.pop()
        typed = self.signed(applies=False)
        names = {part.value: part for part in typed.walk() if part.value in _USUAL_VARIABLES}
        if typed.bracketed and len(names) == 1:  # f d(2x) is f times the derivative of 2x, dx
            variable = names.popitem()[1]
            body = self.times(
                [replace(body, bracketed=True), self.node("derivative", (typed, variable))]
            )
            return body, variable
        is_whole = [end.value for end in ends] in ([], ["0", "oo"])
        if is_whole and typed.kind == "pow" and typed.children[1].value == "2":  # a variance
            variable = typed.children[0]
            slope = self.node("derivative", (typed, variable))
            typed, body = variable, self.times([replace(body, bracketed=True), slope])
        if not typed.name or (self.peek().value == "(" and typed.value[0].isupper()):
            raise self.error(typed, f"an integral is over a variable, not {typed.text}.")
        return body, typed

    def _free_differential(self) -> None:
        r"""Take the differential out of {\rm d}x, and out of the top of a fraction that is next."""
        pending = self.frame.pending
        for place in range(len(pending) - 3, -1, -1):
            run = [(token.type, token.value, token.style) for token in pending[place : place + 3]]
            if run[1:2] == [("WORD", "d", "rm")] and (run[0][0], run[-1][0]) == (
                "UNGROUP",
                "GROUP",
            ):
                pending[place : place + 3] = [pending[place + 1]]
        if self.peek().value not in _FRACTIONS or self.peek(1).type != "GROUP":
            return
        before = self.mark()
        sign, (opener, top, closer), bottom = self.pop(), self.enclosed(), self.argument()
        if top[1:] and _is_d(top[-2]) and top[-1].type == "WORD" and not any(map(_is_d, bottom)):
            above = top[:-2] or [top[0]._replace(type="NUMBER", value="1", style="")]
            moved = [sign, opener, *above, closer, opener, *bottom, closer, *top[-2:]]
            self.frame.pending += reversed(moved)
        else:
            self.rewind(before)

    def _integral(self, first: Token, count: int) -> Node:
        under, over = self.limits()
        if under[1:] and under[1].value == "=":
            under = under[2:]
        ends = [self.inside(part, self.statement) for part in (under, over) if part]
        if over and not under:
            raise self.error(first, "write an integral as \\int_{a}^{b} ... dx.")
        if self.peek().type == "GROUP":
            opener, contents, closer = self.enclosed()
            last = [
                token.value for token in contents[1:] if token.value not in (*ACCENTS, "{", "}")
            ]
            holds_end = last[-2:-1] == ["d"]
            self.frame.pending += (contents if holds_end else [opener, *contents, closer])[::-1]
        self._free_differential()
        self.frame.integrals += 1
        one = self.node("number", (first,), "1")
        node = one if self.at_differential() else self.sum()
        self.frame.integrals -= 1
        while count or (self.at_differential() and not self.frame.integrals):
            if not count and len(ends) == 2:
                raise self.unexpected()
            node = self.node(
                "big", (first, *self._differential(first, node, ends), *ends), "integral"
            )
            count = max(0, count - 1)
        if node.children[0] is one and self.peek().type in ("WORD", "OPEN", "COMMAND"):
            raise self.error(first, "write the differential after what is integrated.")
        return replace(node, bracketed=True)

    def _extreme(self, first: Token, name: str) -> Node:
        """Read a limit, a maximum or the like, with its variable."""
        where = self.inside(self.limits()[0], self.statement)
        variable, *rest = where.children if where.kind in ("implies", "in") else (where,)
        if where.kind == "chain" and name != "lim":  # as in t > 0
            variable, rest = where.children[len(where.children) > 2], [where]
        if not variable.name:
            raise self.error(where, f"\\{first.value} is over one variable.")
        if name == "lim" and not rest:
            if variable.value not in (*"nmkN",):
                raise self.error(where, f"say what {variable.text} tends to.")
            rest = [replace(variable, value="oo", name=Name("oo"))]
        is_greedy = self.printed and name.startswith("arg")  # an optimum's place is no summand
        return self.node(
            "big", (first, self.sum() if is_greedy else self.product(), variable, *rest), name
        )

    def environment(self) -> Node:
        """Read cases or a matrix."""
        opener, contents, closer = self.enclosed()
        rows = [split(row, "TAB") for row in split(contents, "ROW") if row]
        if opener.value in ("cases", "dcases") and rows:
            parts = [part for row in rows for part in self._case(opener, row)]
            return replace(self.node("cases", (opener, *parts, closer)), bracketed=True)
        if opener.value not in _MATRICES or not rows:
            problem = f"the environment {opener.value} is not one that formulas can use."
            raise self.error(opener, problem)
        entries = [self.inside(cell, self.sum) for row in rows for cell in row]
        if len({len(row) for row in rows}) > 1:
            raise self.error(opener, "the rows of this matrix differ in length.")
        node = self.node("matrix", (opener, *entries, closer), str(len(rows[0])))
        is_pair = self.printed and len(rows) == len(entries) == 2 and opener.value != "bmatrix"
        if is_pair and entries[0].value in ("n", "N") and entries[1].value in (*"xykrij",):
            return self.either(self.node("call", (opener, *entries, closer), "binomial"), node)
        return self.node("call", (node,), "det") if opener.value == "vmatrix" else node

    def _case(self, opener: Token, cells: list[list[Token]]) -> tuple[Node, Node]:
        value, *rest = (without_layout(cell, True) for cell in cells if cell)
        condition = [token for cell in rest for token in cell]
        while condition and (condition[0].value in _CASE_WORDS or condition[0].type in PUNCTUATION):
            condition.pop(0)
        if not condition:
            raise self.error(opener, "each case needs a value, then &, then its condition.")
        if len(condition) == 1 and condition[0].value.rstrip(".") in _OTHERWISE:
            return self.inside(value, self.sum), self.node("and", (condition[0],))
        return self.inside(value, self.sum), self.inside(condition, self.statement)
