"""A user's YAML as plain values, within limits."""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from vocevt.errors import ConfigError, InputError
from vocevt.text.files import read_text

LIMIT_BYTES = 1_000_000
LIMIT_DEPTH = 30
LIMIT_VALUES = 100_000
"""The most values in a file, with every alias written out."""

_TAG = "tag:yaml.org,2002:"
_PASTED = re.compile(r"^```\w*$|^[ \xa0]+|(?<=[:-])\xa0", re.MULTILINE)
"""What a copy from a web page brings along: its code fence, and no-break spaces where YAML needs spaces."""
_ADVICE = {
    "'\\t'": "Indent with spaces, not tabs.",
    "cannot start any token": "Put quotation marks around text that begins with a sign.",
    "expected alphabetic": "Put quotation marks around text that begins with * or &.",
    "undefined alias": "Put quotation marks around text that begins with *.",
    "escape": "Put single quotation marks around text with backslashes.",
}
"""What to tell the user, by a part of the parser's message."""


class _Loader(yaml.SafeLoader):
    """Reads scalars as YAML 1.2 does, so that the labels `no` and `on` are text and `1e-3` is a number."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._n_values = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        before, is_alias = self._n_values, self.check_event(yaml.AliasEvent)
        self._depth += 1
        if self._depth > LIMIT_DEPTH:
            raise self._refusal(f"it is nested more than {LIMIT_DEPTH} deep")
        node = super().compose_node(parent, index)
        self._depth -= 1
        self._n_values += self._sizes.get(id(node), LIMIT_VALUES) if is_alias else 1
        self._sizes.setdefault(id(node), self._n_values - before)
        if self._n_values > LIMIT_VALUES:
            raise self._refusal(f"it holds more than {LIMIT_VALUES} values")
        if isinstance(node, yaml.MappingNode) and not is_alias:
            seen = set()
            for key, _ in node.value:
                if str(key.value) in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"the key {key.value} is given twice", key.start_mark
                    )
                seen.add(str(key.value))
        return node

    def _refusal(self, problem: str) -> yaml.MarkedYAMLError:
        return yaml.MarkedYAMLError(None, None, problem, self.get_mark())


for _kind, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]{0,30})",
    "float": r"[-+]?((\.[0-9]+|[0-9]+\.[0-9]*)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _kind, re.compile(f"(?:{_pattern})$"), None)


def parse_yaml(text: str, where: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        advice = next((f" {text}" for sign, text in _ADVICE.items() if sign in (error.problem or "")), "")
        raise ConfigError(f"{where}{line}: cannot be read as YAML: {error.problem}.{advice}") from None
    except (yaml.YAMLError, ValueError, KeyError, AttributeError) as error:
        raise ConfigError(f"{where}: cannot be read as YAML: {str(error).splitlines()[0]}.") from None


def read_yaml(path: Path) -> Any:
    try:
        text = read_text(path, LIMIT_BYTES)
    except InputError as error:
        raise ConfigError(str(error)) from None
    return parse_yaml(_PASTED.sub(lambda found: " " * len(found[0]), text), str(path))


class _Dumper(yaml.SafeDumper):
    """Quotes the text that either version of YAML would take for something else."""


_Dumper.yaml_implicit_resolvers = {
    **yaml.SafeDumper.yaml_implicit_resolvers,
    **_Loader.yaml_implicit_resolvers,
}


def format_yaml(values: Any) -> str:
    return yaml.dump(values, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
