"""Dividing groups of speakers among parts, so that they stay put as the corpus grows."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from vocevt.store.keys import key_of


def place(
    counts: Mapping[str, Sequence[int]], shares: Sequence[float], seed: int, earlier: Mapping[str, int]
) -> dict[str, int]:
    """Give each group a part. `counts` has a group's recordings, then its events of each class.

    A group keeps its `earlier` part. A new one takes the first part with room, in an order that its name and the
    seed decide. Events count only where a part would otherwise lack a class.
    """
    usual = median(row[0] for row in counts.values())
    weights = {group: max(1, int(row[0] / usual / 2)) for group, row in counts.items()}
    quotas = _quotas(sum(weights.values()), shares)
    parts = dict(earlier)
    for group, part in parts.items():
        quotas[part] -= weights[group]
    new = sorted(counts.keys() - earlier.keys(), key=lambda group: (-weights[group], key_of(seed, group)))
    for group in new:
        with_room = [part for part, quota in enumerate(quotas) if quota >= weights[group]]
        parts[group] = min(
            with_room or [quotas.index(max(quotas))], key=lambda part: _wait(seed, group, part) / shares[part]
        )
        quotas[parts[group]] -= weights[group]
    holdings = {group: frozenset(at for at, n in enumerate(row) if n) for group, row in counts.items()}
    _spread_classes(parts, holdings, len(shares), new[::-1])
    return parts


def _quotas(total: int, shares: Sequence[float]) -> list[int]:
    """Share out whole places by the Sainte-Laguë method, in which no part loses one as the total grows."""
    quotas = [1] * len(shares)
    for _ in range(total - len(shares)):
        quotas[max(range(len(shares)), key=lambda part: shares[part] / (quotas[part] + 0.5))] += 1
    return quotas


def _wait(seed: int, group: str, part: int) -> float:
    """Draw from an exponential distribution, by hash. Over its share, a part's is least in that share of draws."""
    return -math.log((int(key_of(seed, group, part)[:12], 16) + 1) / 16**12)


def _spread_classes(
    parts: dict[str, int], holdings: Mapping[str, frozenset[int]], n_parts: int, new: Sequence[str]
) -> None:
    """Move or swap groups, the new ones first, for as long as that leaves fewer parts without a class."""
    columns = frozenset().union(*holdings.values())
    order = [*new, *sorted(parts.keys() - set(new))]
    while True:
        held = Counter((part, column) for group, part in parts.items() for column in holdings[group])
        wanted = [
            (part, column) for part in range(n_parts) for column in sorted(columns) if not held[part, column]
        ]
        for change in _changes(parts, holdings, wanted, order, set(new)):
            after = held.copy()
            for group, part in change.items():
                after.subtract((parts[group], column) for column in holdings[group])
                after.update((part, column) for column in holdings[group])
            if len(+after) > len(held):
                parts.update(change)
                break
        else:
            return


def _changes(
    parts: Mapping[str, int],
    holdings: Mapping[str, frozenset[int]],
    wanted: Sequence[tuple[int, int]],
    order: Sequence[str],
    new: set[str],
) -> Iterator[dict[str, int]]:
    """Yield the changes that bring a wanted class to a part: first those that move the fewest settled groups."""
    # Groups that are alike in all of this would make the same change.
    alike = {(parts[group], holdings[group], group in new): group for group in reversed(order)}
    groups = [group for group in order if alike[parts[group], holdings[group], group in new] == group]
    changes = []
    for part, column in wanted:
        for giver in (group for group in groups if column in holdings[group]):
            changes += [{giver: part, other: parts[giver]} for other in groups if parts[other] == part]
            changes.append({giver: part})
    yield from sorted(changes, key=lambda change: len(change.keys() - new))
