"""Text that fits the terminal's width, which is 80 columns where there is no terminal."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich.cells import cell_len

Columns = Mapping[str, Sequence[str]]
"""Cells by heading. Either may have several lines."""


def terminal_width() -> int:
    return max(40, shutil.get_terminal_size().columns)


def wrap(paragraphs: Iterable[str]) -> str:
    wrapper = textwrap.TextWrapper(terminal_width(), subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, paragraphs))


def fits(columns: Columns) -> bool:
    return sum(1 + _width(name, cells) for name, cells in columns.items()) <= terminal_width()


def lay_out(columns: Columns, sections: Sequence[str]) -> str:
    """Set a table whose rows stand under the titles in `sections`, one for each row.

    The first column is text. Columns that do not fit go on in another table below, which repeats the first.
    """
    first, *others = columns
    parts = [{first: columns[first]}]
    for name in others:
        if len(parts[-1]) > 1 and not fits(parts[-1] | {name: columns[name]}):
            parts.append({first: columns[first]})
        parts[-1][name] = columns[name]
    return "\n\n".join("\n".join(_table(part, sections)) for part in parts)


def _table(columns: Columns, sections: Sequence[str]) -> Iterator[str]:
    widths = [_width(name, cells) for name, cells in columns.items()]
    gap = "  " if sum(widths) + 2 * len(widths) <= terminal_width() else " "
    n_lines = max(name.count("\n") for name in columns)
    yield from _row(["\n" * (n_lines - name.count("\n")) + name for name in columns], widths, gap)
    yield "-" * (sum(widths) + len(gap) * len(widths))
    for at, cells in enumerate(zip(*columns.values(), strict=True)):
        if at == 0 or sections[at] != sections[at - 1]:
            yield wrap([sections[at]])
        yield from _row(cells, widths, gap)


def _row(cells: Sequence[str], widths: Sequence[int], gap: str) -> Iterator[str]:
    for line in range(1 + max(cell.count("\n") for cell in cells)):
        first, *others = ("".join(cell.split("\n")[line : line + 1]) for cell in cells)
        padded = [
            " " * (width - cell_len(text)) + text for text, width in zip(others, widths[1:], strict=True)
        ]
        yield gap.join(["", first + " " * (widths[0] - cell_len(first)), *padded]).rstrip()


def _width(name: str, cells: Sequence[str]) -> int:
    return max(cell_len(line) for text in (name, *cells) for line in text.split("\n"))
