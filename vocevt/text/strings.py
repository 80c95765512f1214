"""Comparing users' names and labels, and quoting them in messages."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache


@lru_cache(maxsize=1 << 16)  # a transcript repeats its words
def normalise(text: str) -> str:
    """Remove differences of case, spacing and Unicode form, so that labels and names can be compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def quote(text: str, limit: int = 60) -> str:
    """Quote a user's text for a message: on one line, short, and without control characters."""
    return f'"{escape(text[:limit])}{"..." if len(text) > limit else ""}"'


def escape(text: str) -> str:
    """Write a backslash escape for each character that cannot be printed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def list_some(items: Iterable[str], n_shown: int = 5) -> str:
    """List the first few items for a message, and count the rest."""
    everything = list(items)
    n_more = len(everything) - n_shown
    return ", ".join(everything[:n_shown]) + (f" and {n_more} more" if n_more > 0 else "")
