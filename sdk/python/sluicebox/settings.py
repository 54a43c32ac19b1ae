"""A settings dataclass as a JSON Schema, and to and from JSON."""

import ast
import dataclasses
import inspect
import json
import textwrap
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cache
from itertools import pairwise
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from .database import Sql
from .field import suggestion
from .host import ToolError

#: Each plain type's name in JSON Schema, the JSON values that it takes, and its name in messages.
_PLAIN: dict[Any, tuple[str, tuple[type, ...], str]] = {
    str: ("string", (str,), "text"),
    Sql: ("string", (str,), "text"),
    int: ("integer", (int,), "a whole number"),
    float: ("number", (int, float), "a number"),
    Decimal: ("number", (int, float, str), "a number"),
    bool: ("boolean", (bool,), "true or false"),
    NoneType: ("null", (NoneType,), "null"),
    date: ("string", (str,), "a date"),
    time: ("string", (str,), "a time"),
    datetime: ("string", (str,), "a date and time"),
}


def schema(kind: Any) -> dict[str, Any]:
    """The JSON Schema of a type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if dataclasses.is_dataclass(kind):
        return _object_schema(kind)
    if choices := _choices(kind):
        return {"enum": list(choices)}
    if origin in (Union, UnionType):
        return {"anyOf": [schema(argument) for argument in arguments]}
    if origin is list:
        return {"type": "array", "items": schema(arguments[0])}
    if origin is dict and arguments[0] is str:
        return {"type": "object", "additionalProperties": schema(arguments[1])}
    if kind not in _PLAIN:
        raise TypeError(f"a setting cannot be of the type {kind}")
    return {"type": _PLAIN[kind][0]} | ({"contentMediaType": "application/sql"} if kind is Sql else {})


def parse(kind: Any, value: Any, path: str = "") -> Any:
    """A JSON value as that type, or a `ToolError` that names the setting."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _parse_any(arguments, value, path)
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _parse_object(kind, value, path)
    if origin is list and isinstance(value, list):
        return [parse(arguments[0], item, f"{path}[{at}]") for at, item in enumerate(value)]
    if origin is dict and isinstance(value, dict):
        return {key: parse(arguments[1], item, f"{path}.{key}") for key, item in value.items()}
    for spelt, choice in _choices(kind).items():
        if type(spelt) is type(value) and spelt == value:
            return choice
    if kind in _PLAIN and type(value) in _PLAIN[kind][1]:
        try:
            if kind in (date, time, datetime):
                return kind.fromisoformat(value)
            return Decimal(str(value)) if kind is Decimal else float(value) if kind is float else value
        except (ValueError, ArithmeticError):
            pass
    raise ToolError(f"bad settings: `{path}` must be {_expected(kind)}, not {json.dumps(value):.80}")


def dump(value: Any) -> Any:
    """A value as JSON has it. Settings that have their defaults are left out."""
    if dataclasses.is_dataclass(value):
        values = ((setting, getattr(value, setting.name)) for setting in _settings(type(value)))
        return {setting.name: dump(item) for setting, item in values if item != _default(setting)}
    if isinstance(value, list):
        return [dump(item) for item in value]
    if isinstance(value, dict):
        return {key: dump(item) for key, item in value.items()}
    if isinstance(value, Enum):
        return value.value
    return str(value) if isinstance(value, date | time | Decimal) else value


def _choices(kind: Any) -> dict[Any, Any]:
    if isinstance(kind, type) and issubclass(kind, Enum):
        return {member.value: member for member in kind}
    return {choice: choice for choice in get_args(kind)} if get_origin(kind) is Literal else {}


def _expected(kind: Any) -> str:
    if choices := _choices(kind):
        return "one of " + ", ".join(map(str, choices))
    return _PLAIN[kind][2] if kind in _PLAIN else "a list" if get_origin(kind) is list else "a map"


def _parse_any(kinds: tuple[Any, ...], value: Any, path: str) -> Any:
    errors = []
    for kind in sorted(kinds, key=lambda kind: kind is NoneType):
        try:
            return parse(kind, value, path)
        except ToolError as error:
            errors.append(error)
    raise errors[0]


def _parse_object(kind: Any, values: dict[str, Any], path: str) -> Any:
    prefix, names = f"{path}." if path else "", [setting.name for setting in _settings(kind)]
    for name in values:
        if name not in names:
            raise ToolError(f"bad settings: unknown setting `{prefix}{name}`{suggestion(name, names)}")
    for setting in _settings(kind):
        if setting.name not in values and _default(setting) is dataclasses.MISSING:
            raise ToolError(f"bad settings: missing setting `{prefix}{setting.name}`")
    return kind(**{name: parse(_types(kind)[name], value, prefix + name) for name, value in values.items()})


def _object_schema(kind: Any) -> dict[str, Any]:
    about, properties, required = _docstrings(kind), {}, []
    for setting in _settings(kind):
        described = properties[setting.name] = schema(_types(kind)[setting.name])
        described["description"] = about.get(setting.name, "")
        if "format" in setting.metadata:
            described["format"] = setting.metadata["format"]
        if _default(setting) is dataclasses.MISSING:
            required.append(setting.name)
        else:
            described["default"] = dump(_default(setting))
    shape = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"description": inspect.getdoc(kind), **shape}


def _docstrings(kind: type) -> dict[str, str]:
    """The string under each field, which Python itself does not keep."""
    found = {}
    for base in filter(dataclasses.is_dataclass, reversed(kind.__mro__)):
        statement = ast.parse(textwrap.dedent(inspect.getsource(base))).body[0]
        for pair in pairwise(ast.iter_child_nodes(statement)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = inspect.cleandoc(text)
    return found


def _settings(kind: Any) -> list[dataclasses.Field[Any]]:
    return [setting for setting in dataclasses.fields(kind) if setting.init]


def _default(setting: dataclasses.Field[Any]) -> Any:
    return setting.default if setting.default_factory is dataclasses.MISSING else setting.default_factory()


_types = cache(get_type_hints)
