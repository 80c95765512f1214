"""Checking a config's sections, and wording pydantic's errors for the person who wrote it."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import PlainValidator, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from vocevt.errors import ConfigError
from vocevt.settings import Settings


def plug_in(registry: Mapping[str, type[Settings]], tag: str, default: str | None = None) -> PlainValidator:
    """Check a section with the class that its `tag` names. Only that class's schema is built."""

    def validate(values: Any, info: ValidationInfo) -> Settings:
        if isinstance(values, str):
            values = {tag: values}
        if not isinstance(values := values or {}, dict):
            raise ValueError(f"it must be a section, with `{tag}:` and its settings")
        given = values.get(tag, default)
        if (name := str(given).lower()) not in registry:
            found = f"its {tag} is missing" if given is None else f'it has the unknown {tag} "{given}"'
            raise ValueError(f"{found}.{_suggest(name, registry)} Choose from: {', '.join(registry)}")
        try:
            return registry[name].model_validate({**values, tag: name}, context=info.context)
        except ValidationError as error:
            details = [_with_known_keys(detail, registry[name]) for detail in error.errors()]
            raise ValidationError.from_exception_data(name, details) from None

    return PlainValidator(validate)


def config_error(error: ValidationError, root: type[Settings], where: str) -> ConfigError:
    return ConfigError(
        "\n".join(dict.fromkeys(f"{where}: {_sentence(detail, root)}" for detail in error.errors()))
    )


def _with_known_keys(error: ErrorDetails, owner: type[Settings]) -> InitErrorDetails:
    """Attach the keys that are valid at the error's place, since only `plug_in` knows the section's class."""
    context = {"message": error["msg"], "known": _keys_beside(error["loc"], owner)}
    kind: Any = error["type"]
    custom = PydanticCustomError(kind, "{message}", context)
    return {"type": custom, "loc": error["loc"], "input": error["input"]}


def _keys_beside(location: tuple[int | str, ...], owner: type[Settings]) -> list[str]:
    for name in location[:-1]:
        if field := owner.model_fields.get(str(name)):
            kinds = (field.annotation, *get_args(field.annotation))
            owner = next(
                (kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Settings)), owner
            )
    return list(owner.model_fields)


def _sentence(error: ErrorDetails, root: type[Settings]) -> str:
    parts = [str(part) for part in error["loc"]]
    key, message = ".".join(parts), error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "extra_forbidden":
        known = error.get("ctx", {}).get("known") or _keys_beside(error["loc"], root)
        nearest = _suggest(parts[-1], known, "".join(f"{part}." for part in parts[:-1]))
        return f"unknown key {key}.{nearest or ' The keys there are: ' + ', '.join(known) + '.'}"
    if error["type"] == "missing":
        return f"{key} is missing."
    if error["type"] == "value_error":
        return f"{key}: {message}." if key else f"{message}."
    expected = {
        "tuple_type": "it should be a list, as in [a, b]",
        **dict.fromkeys(("model_type", "dict_type"), "it should be a section of keys"),
        "string_type": "it should be text, so put quotation marks around it",
        "path_type": "it should be a path",
    }
    message = expected.get(error["type"], message.replace("Input should", "it should"))
    found = "empty" if error["input"] is None else repr(str(error["input"])[:60])
    return f"{key} is {found}: {message}."


def _suggest(word: str, known: Iterable[str], prefix: str = "") -> str:
    nearest = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""
