"""What each command of LaTeX's mathematics is. One that is not here is refused."""

from exact_bayes.exact.formula.scanner import SIGNS


def _table(groups: dict[str, str]) -> dict[str, str]:
    return {name: meaning for meaning, names in groups.items() for name in names.split()}


_SPELT = _table(
    {
        "*": "cdot times ast cdotp centerdot",
        "/": "div slash",
        "<=": "le leq leqslant leqq",
        ">=": "ge geq geqslant geqq",
        "<": "lt",
        ">": "gt",
        "!=": "ne neq",
        "≈": "approx approxeq simeq",
        "∝": "propto varpropto",
        ":": "colon",
        ":=": "coloneqq coloneq eqqcolon triangleq equiv defeq eqdef doteq",
        "|": "mid vert lvert rvert given",
        "‖": "| Vert lVert rVert parallel",
        "¬": "neg lnot",
        "~": "sim thicksim",
        "∧": "land wedge cap &",
        "∨": "lor vee cup",
        "=>": """to rightarrow Rightarrow implies Longrightarrow longrightarrow supset therefore""",
        "<=>": "iff leftrightarrow Leftrightarrow Longleftrightarrow longleftrightarrow",
        "⊥": "perp bot indep Perp independent",
        "⊨": "models vDash vdash subset subseteq",
        "∈": "in",
        "∞": "infty",
        "∅": "emptyset varnothing",
        "%": "%",
        "'": "prime",
        "⊤": "top intercal",
        "...": "dots ldots hdots cdots dotsc dotsb dotsm vdots ddots",
        "{": "{ lbrace",
        "}": "} rbrace",
        "[": "lbrack",
        "]": "rbrack",
        "⟨": "langle",
        "⟩": "rangle",
    }
)
#: The type and value of the token that a command is.
TOKENS = {name: SIGNS[sign] for name, sign in _SPELT.items()} | {
    "lfloor": ("OPEN", "⌊"),
    "rfloor": ("CLOSE", "⌋"),
    "lceil": ("OPEN", "⌈"),
    "rceil": ("CLOSE", "⌉"),
    "quad": ("GAP", ""),
    "qquad": ("GAP", ""),
    "cr": ("ROW", ""),
    "newline": ("ROW", ""),
    "complement": ("WORD", "c"),
    "ell": ("WORD", "ℓ"),
    "Pr": ("WORD", "Pr"),
    **{
        name: ("MARK", sign)
        for name, sign in {
            "bullet": "•",
            "star": "*",
            "dagger": "†",
            "backslash": "∖",
            "setminus": "∖",
        }.items()
    },
}
STYLES = _table(
    {
        "rm": "mathrm operatorname mathsf mathtt mathop rm sf mathup",
        "it": "mathit it mathnormal",
        "bold": "mathbf boldsymbol bm pmb bf symbf mathbfit",
        "cal": "mathcal mathscr cal",
        "bb": "mathbb mathbbm mathds Bbb",
        "frak": "mathfrak",
    }
)
#: Those that hold to the end of their group, and take no argument.
SWITCHES = frozenset(["rm", "sf", "it", "bf", "cal"])
TEXTS = frozenset(
    _table({"": "text textrm textit textbf textsf texttt textsc textnormal textup mbox hbox emph"})
)
ACCENTS = _table(
    {
        "bar": "bar overline widebar",
        "hat": "hat widehat",
        "tilde": "tilde widetilde",
        "dot": "dot",
        "ddot": "ddot",
        "check": "check",
        "breve": "breve",
        "vec": "vec overrightarrow",
        "cev": "overleftarrow",
        "under": "underline",
    }
)
#: Commands that only set type, with the number of arguments that go with each.
LAYOUT = {
    name: int(count)
    for name, count in _table(
        {
            "0": """, ; : ! > / - displaystyle textstyle scriptstyle nonumber notag limits nolimits
                thinspace medspace thickspace negthinspace enspace space allowbreak displaybreak
                hline hfill qedhere qed mathstrut strut relax protect pause small footnotesize
                scriptsize tiny large Large normalsize xspace noindent centering onslide
                null nobreak
                ( ) [ ]""",
            "1": """label tag hphantom vphantom phantom hspace vspace mspace color footnote noalign
                require""",
        }
    ).items()
}
#: Commands that show their last argument as it is, with the number of arguments before that.
WRAPPERS = {
    name: int(count)
    for name, count in _table(
        {
            "0": """boxed Aboxed ensuremath smash mathclap mathrlap mathllap lefteqn cancel bcancel
                xcancel mathrel mathbin mathord shoveleft shoveright alert uncover visible
                structure""",
            "1": "textcolor colorbox class",
        }
    ).items()
}
#: Those that Beamer lets name the slides that they act on, as in <2-4>.
OVERLAID = frozenset(["alert", "uncover", "visible", "onslide", "structure", "color", "textcolor"])
SIZES = frozenset(
    ["middle", *(big + side for big in ("big", "Big", "bigg", "Bigg") for side in ("", *"lrm"))]
)
#: Environments that only align their rows, with the number of arguments that each takes.
ALIGNMENTS = {
    name: int(count)
    for name, count in _table(
        {
            "0": """equation align aligned split gather gathered eqnarray multline multlined flalign
                displaymath math subequations dmath""",
            "1": "alignat alignedat IEEEeqnarray",
        }
    ).items()
}
