"""Verdicts on claims, derivations and tables."""

from exact_bayes.checking.claims import check, find_model
from exact_bayes.checking.derivation import check_derivation
from exact_bayes.checking.table import check_table
from exact_bayes.checking.verdict import Verdict

__all__ = ["Verdict", "check", "check_derivation", "check_table", "find_model"]
