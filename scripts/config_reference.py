"""python -m scripts.config_reference

Writes docs/config.md from the settings classes and the strings under their fields.
"""

import ast
import inspect
import json
import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic_core import to_jsonable_python

from vocevt.corpus import CORPORA
from vocevt.corpus.base import CorpusFormat
from vocevt.experiment import config, yaml_text
from vocevt.features import EXTRACTORS
from vocevt.filters import FILTERS

PAGE = Path(__file__).parents[1] / "docs" / "config.md"

INTRODUCTION = f"""# The config

<!-- Written by `python -m scripts.config_reference`. -->

```yaml
corpus: {{format: svc, path: data/svc}}
features: {{type: compare2013}}
model: {{type: online-forest, trees: 100}}
filters:
  mean13: {{type: moving-average, frames: 13}}
```

Only `corpus` is required, and `--set model.trees=50` changes any key. An unknown or repeated key is an error. Values
are read as in YAML 1.2, so `no` and `on` are text. A config holds at most {yaml_text.LIMIT_BYTES:,} bytes and
{yaml_text.LIMIT_VALUES:,} values, nested at most {yaml_text.LIMIT_DEPTH} deep.
"""


def field_notes(owner: type) -> dict[str, str]:
    notes = {}
    for base in reversed([parent for parent in owner.__mro__ if parent.__module__.startswith("vocevt")]):
        body = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0].body
        for field, note in pairwise(body):
            if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr):
                notes[field.target.id] = " ".join(note.value.value.split())
    return notes


def allowed(field) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    signs = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
    bounds = (
        f"{sign} {getattr(bound, name)}"
        for bound in field.metadata
        for name, sign in signs.items()
        if hasattr(bound, name)
    )
    return ", ".join(bounds)


def default(field) -> str:
    if field.is_required() or field.validate_default:
        return ""
    value = json.dumps(to_jsonable_python(field.get_default(call_default_factory=True)))
    return "`{}`".format(value.replace('"', ""))


def section(
    heading: str, owner: type, *, summary: bool = True, skip: tuple[str, ...] = ("type", "format")
) -> str:
    notes = field_notes(owner)
    rows = [
        f"| `{name}` | {default(field)} | {allowed(field)} | {notes[name].replace('|', '&#124;')} |\n"
        for name, field in owner.model_fields.items()
        if name not in skip
    ]
    text = " ".join(inspect.getdoc(owner).split("\n\n")[0].split()) + "\n" if summary else ""
    table = "| Key | Default | Allowed | Meaning |\n|---|---|---|---|\n" + "".join(rows) if rows else ""
    return "\n".join(filter(None, [f"{heading}\n", text, table]))


def render() -> str:
    parts = [
        INTRODUCTION,
        section("## Top level", config.Config),
        section("## corpus", CorpusFormat, summary=False),
    ]
    parts += [
        section(f"### format: {name}", settings, skip=tuple(CorpusFormat.model_fields))
        for name, settings in CORPORA.items()
    ]
    for heading, registry in (("features", EXTRACTORS), ("model", config.MODELS), ("filters", FILTERS)):
        parts += [
            f"## {heading}\n",
            *(section(f"### type: {name}", settings) for name, settings in registry.items()),
        ]
    others = {
        "importance": config.ImportanceSettings,
        "select": config.SelectSettings,
        "detect": config.DetectSettings,
    }
    return "\n".join([*parts, *(section(f"## {name}", settings) for name, settings in others.items())])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
