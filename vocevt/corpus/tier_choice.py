"""Which of a file's tiers are read."""

from collections import Counter
from collections.abc import Callable, Sequence

from vocevt.annotations.tiers import Tier, split_channel
from vocevt.corpus.entries import Listing
from vocevt.corpus.patterns import matcher
from vocevt.errors import InputError
from vocevt.text.strings import list_some, normalise, quote


class TierChoice:
    """Applies `corpus.tier` to each file, and reports the tiers that files lack."""

    def __init__(self, patterns: Sequence[str], is_always_read: Callable[[Tier], bool]) -> None:
        self._patterns, self._match, self._is_always_read = patterns, matcher(patterns), is_always_read
        self._complete: set[str] = set()
        self._seen: dict[str, None] = {}
        self._matched: dict[str, set[str]] = {}

    def _find(self, tier_name: str) -> set[str]:
        return self._match(tier_name) | self._match(split_channel(tier_name)[0])

    def among(self, tiers: Sequence[Tier], where: str, *, is_complete: bool) -> Sequence[Tier]:
        """Return the chosen tiers. A file with none is refused, since it may never have been annotated."""
        if not self._patterns:
            return tiers
        chosen = [tier for tier in tiers if self._find(tier.name)]
        if not chosen:
            raise InputError(
                f"{where} has no tier {list_some(map(quote, self._patterns))} "
                f"(it has: {list_some((tier.name or quote('') for tier in tiers), 20) or 'none'}). "
                "Set corpus.tier to one of them, or list the recording in corpus.exclude."
            )
        if is_complete:
            self._complete.add(where)
        self._seen.update(dict.fromkeys(tier.name for tier in tiers))
        self._matched[where] = {pattern for tier in chosen for pattern in self._find(tier.name)}
        return [tier for tier in tiers if self._find(tier.name) or self._is_always_read(tier)]

    def report(self, listing: Listing) -> None:
        """Report a tier that no file has, or that most have and some lack with no rarer one in its place."""
        n_having = Counter(pattern for found in self._matched.values() for pattern in found)
        usual = {pattern for pattern, n in n_having.items() if n > len(self._matched) / 2}
        for pattern in self._patterns if self._matched else ():
            if not n_having[normalise(pattern)]:
                found = f"No file has the tier {quote(pattern)} (there are: {list_some(self._seen, 20)})"
                listing.problems.append(f"{found}. Check corpus.tier.")
            elif normalise(pattern) in usual:
                lacking = [
                    where
                    for where, found in self._matched.items()
                    if normalise(pattern) not in found and found <= usual and where not in self._complete
                ]
                if lacking:
                    listing.problems.append(
                        f"The tier {quote(pattern)} is missing from {list_some(lacking)}. If it was never annotated "
                        "there, list those recordings in corpus.exclude; if it would be empty, in corpus.complete."
                    )
