"""A display, cut into its chains of relations and the conditions that stand beside them."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from exact_bayes.exact.errors import ExactBayesError
from exact_bayes.exact.formula.grammar.layout import BREAKS, PUNCTUATION, parts_operands
from exact_bayes.exact.formula.grammar.parser import parse_printed
from exact_bayes.exact.formula.latex import outermost, scan_latex
from exact_bayes.exact.formula.scanner import MAX_LENGTH, Token
from exact_bayes.exact.formula.tree import Node
from exact_bayes.exact.limits import require_at_most

_OPERATORS = frozenset({"PLUS", "MINUS", "TIMES", "OVER"})
_STATING = frozenset({"RELATION", "TILDE", "IN", "INDEPENDENT"})
_ARROWS = frozenset({"IMPLIES", "IFF"})
_WORDS = """and or where with for if when since because by as given so thus hence then using from
    but while all otherwise i.e e.g s.t whenever provided therefore iff let at after under via"""
_PROSE = frozenset(_WORDS.split())
_CONDITIONAL = re.compile(
    r"\b(?:where|with|for|forall|if|when|since|because|by|as|given|using|let|at\b|s\.t|provided)"
)
_DEFINING = re.compile(r"def|Delta|triangle|!")


@dataclass
class Side:
    """What stands between two relations."""

    tokens: list[Token] = field(default_factory=list)
    #: Whether the row after it may be the rest of it.
    may_go_on: bool = False
    tree: Node | None = None
    error: ExactBayesError | None = None


@dataclass
class Chain:
    """Sides joined by relations. With none, its one side is a statement such as `X ~ Law`."""

    sides: list[Side] = field(default_factory=lambda: [Side()])
    signs: list[Token] = field(default_factory=list)
    #: Whether it is a condition or a reason, as after "where" or "if".
    is_condition: bool = False
    #: The arrow that leads to it from the chain before, and whether one leads away from it.
    arrow: Token | None = None
    leads_on: bool = False
    #: Whether a condition stands beside it, as in one case of several.
    has_condition: bool = False
    #: Whether its first side is the last of the display before.
    continues: bool = False
    #: Whether prose stands between, so that it may go on from something else.
    is_interrupted: bool = False

    @property
    def dangles(self) -> bool:
        """Whether more must follow."""
        tokens = [token for token in self.sides[-1].tokens if token.type not in BREAKS]
        return not tokens or tokens[-1].type in _OPERATORS

    def extend(self, tokens: list[Token]) -> None:
        """Go on with the tokens of one segment."""
        outer = list(outermost(tokens))
        kinds = [token.type for token in outer]
        if "TILDE" in kinds and kinds[: kinds.index("TILDE")].count("BAR") == 1:
            del outer[kinds.index("BAR") : kinds.index("TILDE")]  # as in Y | X = x ~ Law
        signs = {id(token) for token in outer if token.type == "RELATION"}
        for token in tokens:
            is_repeated = (
                self.signs and not self.sides[-1].tokens and token.value == self.signs[-1].value
            )
            if id(token) not in signs:
                self.sides[-1].tokens += (
                    [token] if self.sides[-1].tokens or token.type not in BREAKS else []
                )
            elif is_repeated:  # at the end of one row and the start of the next
                self.signs[-1] = token
            else:
                self.signs.append(token)
                self.sides.append(Side())


def defines(sign: Token) -> bool:
    """Say whether a relation's sign says that it is a definition or a demand."""
    return bool(_DEFINING.search(sign.note)) and "ref" not in sign.note


def _rows(tokens: list[Token]) -> Iterator[list[Token]]:
    """Cut at the ends of rows. A bracket may stay open over one, unless a relation comes next."""
    row: list[Token] = []
    brackets = groups = 0
    for place, token in enumerate(tokens):
        brackets = max(0, brackets + (token.type == "OPEN") - (token.type == "CLOSE"))
        groups += (token.type in ("GROUP", "BEGIN")) - (
            token.type in ("UNGROUP", "END") and groups > 0
        )
        coming = (t.type for t in tokens[place + 1 : place + 4] if t.type not in BREAKS)
        if token.type == "ROW" and not groups and (not brackets or next(coming, "") == "RELATION"):
            yield row
            row, brackets = [], 0
        else:
            row.append(token)
    yield row


def _is_words(token: Token) -> bool:
    is_word = (
        token.type == "WORD" and token.style in ("rm", "bold") and token.value.lower() in _PROSE
    )
    return token.type == "TEXT" or is_word or (token.type, token.value) == ("COMMAND", "forall")


def _states(tokens: list[Token]) -> bool:
    return any(token.type in _STATING for token in outermost(tokens))


def _is_remark(rest: list[Token]) -> bool:
    """Say whether what follows a gap in a row, and states nothing by itself, is no factor."""
    kinds = {token.type for token in rest}
    is_tag = rest[0].value in "([" and (
        kinds & {"TEXT", "RELATION"} or kinds <= {"OPEN", "NUMBER", "CLOSE", "TIMES"}
    )
    return (
        bool(is_tag)
        or any(token.note == "text" for token in rest[:2])
        or rest[0].value in ("square", "blacksquare", "Box", "checkmark")
    )


@dataclass
class _Segment:
    tokens: list[Token]
    #: The words and the arrow before it, and the column that it starts in.
    words: str = ""
    arrow: Token | None = None
    column: int = 0


def _without_reason(row: list[Token]) -> list[Token]:
    """Drop words in brackets at the end of a row, as in (by Lemma 1)."""
    ends = [token for token in row if token.type not in BREAKS | PUNCTUATION][-3:]
    if [token.type for token in ends] != ["OPEN", "TEXT", "CLOSE"]:
        return row
    is_reason = re.match(r"(?:by|from|using|since|because|see)\b", ends[1].value.lower())
    return [token for token in row if not (is_reason and token in ends)]


def _with_subject(row: list[Token]) -> list[Token]:
    """Words that begin a row, right before its relation, name a quantity."""
    first = [token for token in row if token.type not in BREAKS][:2]
    if [token.type for token in first] != ["TEXT", "RELATION"]:
        return row
    is_prose = re.split(r"\W", first[0].value.lower())[0] in {*_PROSE, "which", "this", ""}
    return [t._replace(type="NAME") if t is first[0] and not is_prose else t for t in row]


def _segments(row: list[Token]) -> list[_Segment]:
    """Cut a row where one statement ends and another, or a remark, begins."""
    row = _with_subject(_without_reason(row))
    outer = {id(token) for token in outermost(row)}
    segments, tabs = [_Segment([])], 0
    for place, token in enumerate(row):
        current = segments[-1]
        if id(token) not in outer or not (
            token.type in BREAKS | PUNCTUATION | _ARROWS or _is_words(token)
        ):
            current.tokens.append(token)
            continue
        before = next((t for t in reversed(current.tokens) if t.type not in BREAKS), None)
        rest = [t for t in row[place + 1 :] if t.type not in BREAKS]
        tabs += token.type == "TAB" and not (before and before.type == "RELATION")
        if _is_words(token) or token.type in _ARROWS or token.type in ("STOP", "SEMICOLON"):
            cuts = True
        elif token.type == "COMMA":
            is_list = rest and (
                rest[0].type == "DOTS" or not _states(_until_break(row[place + 1 :]))
            )
            cuts = _states(current.tokens) and not (
                is_list and not _is_words(rest[0]) and not _is_remark(rest)
            )
        else:
            is_margin = (
                token.type == "TAB" and current.tokens[-1:] and current.tokens[-1].type == "TAB"
            )
            is_apart = (
                before
                and rest
                and parts_operands(before, rest[0])
                and (_states(rest) or _is_remark(rest))
            )
            cuts = (
                _states(current.tokens)
                and bool(is_margin or is_apart)
                and before is not None
                and before.type != "RELATION"
            )
            cuts = cuts or bool(
                before
                and rest
                and _is_remark(rest)
                and token.type == "GAP"
                and parts_operands(before, rest[0])
            )
        if not cuts:
            current.tokens.append(token)
            continue
        if before is not None:
            segments.append(current := _Segment([]))
        current.column = tabs // 2
        current.words += f" {token.value.lower()}" if _is_words(token) else ""
        current.arrow = token if token.type in _ARROWS else current.arrow
    return [s for s in segments if any(token.type not in BREAKS for token in s.tokens)]


def _until_break(tokens: list[Token]) -> list[Token]:
    start = next((p for p, token in enumerate(tokens) if token.type not in BREAKS), 0)
    outer = {id(token) for token in outermost(tokens)}
    ends = (
        p
        for p, t in enumerate(tokens)
        if p > start and id(t) in outer and (t.type == "GAP" or _is_words(t))
    )
    found = tokens[: next(ends, len(tokens))]
    commas = [p for p, t in enumerate(found) if t.type == "COMMA" and id(t) in outer]
    return found[: commas[0]] if commas and found[start].type == "NUMBER" else found


def _unwrapped(tokens: list[Token]) -> list[Token]:
    """Take a condition out of its brackets."""
    inner = [token for token in tokens if token.type not in BREAKS]
    is_wrapped = inner[0].value == "(" and inner[-1].value == ")" and not list(outermost(inner))
    return [t for t in inner[1:-1] if not _is_words(t)] if is_wrapped else tokens


class _Cutter:
    def __init__(self) -> None:
        self.chains: list[Chain] = []
        self.columns: dict[int, Chain] = {}
        self.is_closed = False  # whether the last row ended with punctuation

    def begin(self, segment: _Segment, is_condition: bool) -> Chain:
        main = self.columns.get(0)
        chain = Chain(is_condition=is_condition, arrow=segment.arrow)
        if main and segment.arrow:
            main.leads_on = True
        if not is_condition:
            self.columns[0 if segment.arrow else segment.column] = chain
        self.chains.append(chain)
        return chain

    def goes_on(self, segment: _Segment) -> Chain | None:
        """Return the chain that the first segment of a row continues, if any."""
        chain, tokens = self.columns.get(segment.column), segment.tokens
        first = next(token for token in tokens if token.type not in BREAKS)
        if chain is None or segment.arrow or first.type == "RELATION" or chain.dangles:
            return None if segment.arrow else chain
        is_indented = tokens[0].type in BREAKS and not any(
            t.type == "TAB" for t in outermost(tokens[1:]) if _states(tokens)
        )
        if self.is_closed or segment.words:
            return None
        if first.type in _OPERATORS and (
            is_indented or first.type != "MINUS" or not _states(tokens)
        ):
            return chain
        if not chain.signs and not _states(chain.sides[0].tokens):
            return chain if is_indented else None
        if _states(tokens):
            chain.sides[-1].may_go_on = first.type == "MINUS" and not any(
                t.type == "TAB" for t in tokens
            )
            return None
        chain.sides[-1].may_go_on = not is_indented
        return chain if is_indented else None

    def row(self, row: list[Token]) -> None:
        is_condition, main = False, None
        for place, segment in enumerate(_segments(row)):
            tokens = _unwrapped(segment.tokens) if place else segment.tokens
            first = next((token for token in tokens if token.type not in BREAKS), None)
            is_condition |= bool(_CONDITIONAL.search(segment.words)) or tokens is not segment.tokens
            is_condition &= not segment.arrow
            chain = self.goes_on(segment) if not place else None
            if place and first and first.type == "RELATION" and not is_condition:
                chain = self.columns.get(segment.column) or main
            elif place and not _states(tokens):
                if main and first and first.type in _OPERATORS and not segment.words:
                    main.sides[-1].may_go_on = True
                continue
            if chain is None:
                is_bound = place > 0 and not any(t.value == "=" for t in outermost(tokens))
                chain = self.begin(segment, is_condition or (is_bound and not segment.arrow))
            if main and chain.is_condition:
                main.has_condition = True
            main = main if chain.is_condition else chain
            chain.extend(tokens)
        ends = [token for token in row if token.type not in BREAKS]
        words = [token for token in outermost(row) if token.type == "TEXT"]
        if main and main.dangles and words and ends[-1].type not in (*_OPERATORS, "RELATION"):
            main.sides[-1].tokens.append(words[-1])  # the side is in words
        self.is_closed = ends[-1].type in PUNCTUATION if ends else self.is_closed


def _with_ranges(chain: Chain) -> Chain:
    """Read `i = 1, ..., n` as membership of a set, and `a, b > 0` as one statement for each."""
    last = chain.sides[-1].tokens
    if (
        len(chain.signs) == 1
        and chain.signs[0].value == "="
        and any(t.type == "COMMA" for t in outermost(last))
    ):
        sign = chain.signs[0]
        listed = [token for token in last if token.type not in BREAKS]
        while listed and listed[-1].type in PUNCTUATION:
            listed.pop()
        opened = [sign._replace(type="IN", value="in"), sign._replace(type="OPEN", value="{")]
        tokens = [*chain.sides[0].tokens, *opened, *listed, sign._replace(type="CLOSE", value="}")]
        return Chain([Side(tokens)], is_condition=True)
    return chain


def chains_of(text: str, names: Container[str]) -> list[Chain]:
    """Return the chains of some mathematics, each side parsed or else with its error."""
    require_at_most(len(text), MAX_LENGTH, "characters in a display")
    cutter = _Cutter()
    for row in _rows(scan_latex(text, names, printed=True)):
        cutter.row(row)
    chains = list(map(_with_ranges, cutter.chains))
    for side in (side for chain in chains for side in chain.sides):
        try:
            side.tree = parse_printed(text, side.tokens)
        except ExactBayesError as error:
            side.error = error
    return chains
