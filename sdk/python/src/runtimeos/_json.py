"""JSON in which numbers keep their digits."""

import base64
import dataclasses
import datetime
import enum
import hashlib
import json
import os
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any


def _pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object has a key twice")
    return members


def loads(text: str | bytes) -> Any:
    """Reads JSON, with fractions as Decimal."""
    return json.loads(text, parse_float=Decimal, object_pairs_hook=_pairs)


def dumps(value: Any) -> str:
    """Writes what plain() returns."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(k)}:{dumps(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(dumps, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def floats(value: Any) -> Any:
    """Returns a value as json.loads would, which is what frameworks expect."""
    return json.loads(dumps(value))


def digest(*parts: Any) -> str:
    """Returns an idempotency key that depends on the parts alone."""
    return hashlib.sha256(dumps(plain(parts)).encode()).hexdigest()


def _fits(number: Decimal) -> bool:
    """Reports whether a number is surely within the Runtime's 100 digits, written out in full."""
    _, digits, exponent = number.as_tuple()
    return len(digits) + abs(int(exponent)) < 100


def plain(value: Any, place: str = "the value", *, lossy: bool = False) -> Any:
    """Reduces a value to JSON's types, with Decimal for fractions.

    What has no JSON form raises ValueError, or with lossy becomes its text.
    """
    match value:
        case enum.Enum():
            return plain(value.value, place, lossy=lossy)
        case None | bool():
            return value
        case int():
            if not lossy or _fits(Decimal(value)):
                return value
        case str():
            text = value.encode(errors="replace").decode()
            if lossy or text == value:
                return text
        case float() | Decimal():
            number = Decimal(repr(float(value))) if isinstance(value, float) else value
            if number.is_finite() and (not lossy or _fits(number)):
                return number
        case Mapping():
            members = {str(plain(k, place, lossy=lossy)): v for k, v in value.items()}
            if lossy or len(members) == len(value):
                return {k: plain(v, f"{place}.{k}", lossy=lossy) for k, v in members.items()}
        case list() | tuple():
            return [plain(v, f"{place}[{i}]", lossy=lossy) for i, v in enumerate(value)]
        case set() | frozenset():
            return sorted(plain(list(value), place, lossy=lossy), key=dumps)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case uuid.UUID():
            return str(value)
        case os.PathLike():
            return plain(os.fspath(value), place, lossy=lossy)
        case bytes():
            return base64.b64encode(value).decode()
        case type():
            pass
        case _ if dataclasses.is_dataclass(value):
            return plain({f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, place, lossy=lossy)
        case _ if hasattr(value, "model_dump"):
            return plain(value.model_dump(), place, lossy=lossy)
    if lossy:
        return plain(str(value), lossy=True)
    raise ValueError(f"{place} has no JSON form (it is a {type(value).__name__})")


def from_text(result: Any) -> Any:
    """Returns the object or list that a tool's text holds, so that `trusted` and `mask` find its fields."""
    if isinstance(result, str) and result.lstrip().startswith(("{", "[")):
        try:
            return loads(result)
        except ValueError:
            pass
    return result


def to_text(result: Any) -> str:
    """Returns a recorded result as a model is shown it."""
    return result if isinstance(result, str) else dumps(result)
