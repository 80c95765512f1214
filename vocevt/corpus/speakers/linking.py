"""People who share a recording must share a split, so they count as one speaker."""

from collections.abc import Callable, Collection, Sequence


def name_components(links: Sequence[Collection[str]], name: Callable[[list[str]], str]) -> list[str]:
    """Find the connected components of the links, and give each link the `name` of its one's sorted members."""
    components: dict[str, set[str]] = {}
    for link in links:
        *others, largest = sorted((components.setdefault(member, {member}) for member in link), key=len)
        for component in others:
            if component is not largest:
                largest |= component
                components.update(dict.fromkeys(component, largest))
    distinct = {id(component): component for component in components.values()}
    names = {key: name(sorted(component)) for key, component in distinct.items()}
    return [names[id(components[next(iter(link))])] for link in links]


def join_speakers(people: Sequence[Collection[str]]) -> list[str]:
    """Name each recording's speaker after the first few of the people who are linked to it, as in "anna+bob"."""
    return name_components(people, lambda names: "+".join(names if len(names) <= 3 else [*names[:3], "..."]))
