"""A function's arguments, as the policy sees them and as an approver may change them."""

import base64
import dataclasses
import datetime
import enum
import inspect
import pathlib
import uuid
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import Any

from . import _json
from ._errors import Ungovernable


class Arguments:
    """The arguments of one call, defaults included. Those of **kwargs stand beside the named ones."""

    def __init__(self, signature: inspect.Signature, ignore: Collection[str], args: Any, kwargs: Any) -> None:
        self._bound = signature.bind(*args, **kwargs)
        self._bound.apply_defaults()
        self._rest = next((p.name for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD), None)
        self._ignore = ignore
        self.proposed = self._json()

    def _values(self) -> dict[str, Any]:
        named = {k: v for k, v in self._bound.arguments.items() if k != self._rest}
        rest = self._bound.arguments[self._rest] if self._rest else {}
        if twice := named.keys() & rest.keys():
            raise Ungovernable(f"The argument {min(twice)} is given both by position and by name.")
        return {k: v for k, v in (named | rest).items() if k not in self._ignore}

    def _json(self) -> dict[str, Any]:
        try:
            return {name: _json.plain(value, f"The argument {name}") for name, value in self._values().items()}
        except ValueError as e:
            raise Ungovernable(f"{e}. Pass plain data, or name the argument in ignore.") from e

    def permitted(self, args: dict[str, Any]) -> inspect.BoundArguments:
        """Returns arguments that equal the permitted ones, whether those were edited or these mutated since."""
        values, bound = self._values(), self._bound.arguments
        try:
            for name, value in args.items():
                holder = bound if name in bound or not self._rest else bound[self._rest]
                holder[name] = _like(values.get(name), value)
            if self._rest:
                for name in (values.keys() - args.keys()) & bound[self._rest].keys():
                    del bound[self._rest][name]
            if self._json() != args or not bound.keys() <= self._bound.signature.parameters.keys():
                raise ValueError("an argument is missing, unknown, or would change on the way")
        except (ValueError, TypeError, ArithmeticError) as e:
            raise Ungovernable(f"The function cannot take the permitted arguments: {e}.") from e
        return self._bound


def _like(old: Any, new: Any) -> Any:
    """Returns the JSON value new, in the type that old has."""
    if _json.dumps(_json.plain(old)) == _json.dumps(new):
        return old
    number = isinstance(new, int | Decimal) and not isinstance(new, bool)
    match old, new:
        case _, None:
            return None
        case enum.Enum(), _:
            return type(old)(new)
        case Decimal() | float(), _ if number:
            return type(old)(new)
        case int(), _ if number:
            return int(new) if new == int(new) else new
        case datetime.date() | datetime.time(), str():
            return type(old).fromisoformat(new)
        case uuid.UUID() | pathlib.PurePath(), str():
            return type(old)(new)
        case bytes(), str():
            return base64.b64decode(new, validate=True)
        case Mapping(), dict():
            return {k: _like(old.get(k), v) for k, v in new.items()}
        case list() | tuple() | set() | frozenset(), list():
            items = list(old) or [None]
            made = [_like(items[min(i, len(items) - 1)], v) for i, v in enumerate(new)]
            return old._make(made) if hasattr(old, "_make") else type(old)(made)
        case _, dict() if dataclasses.is_dataclass(old) and not isinstance(old, type):
            return dataclasses.replace(old, **{k: _like(getattr(old, k, None), v) for k, v in new.items()})
        case _, dict() if hasattr(old, "model_validate"):
            return old.model_validate({k: _like(getattr(old, k, None), v) for k, v in new.items()}, by_name=True)
    return new
