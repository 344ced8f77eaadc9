"""Limits that the whole package shares, and the one way to refuse what is past a limit."""

from exact_bayes.exact.errors import LimitError

DEFAULT_DIGITS = 15
MAX_DIGITS = 1000
MAX_NUMBER_DIGITS = 100_000  # in a number typed as text, counting the zeros of its exponent


def require_at_most(amount: int, limit: int, what: str) -> None:
    """Raise a `LimitError` if `amount` of `what` (a plural noun phrase) is past `limit`."""
    if amount > limit:
        shown = f"{amount:,}" if amount < 10**30 else "over 10^30"
        raise LimitError(f"Too many {what}: {shown}, and the limit is {limit:,}.")
