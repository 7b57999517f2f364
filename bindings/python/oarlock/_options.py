"""Options in the one form that the library takes, which can also travel to another machine."""

import dataclasses
import os
import pathlib
from collections.abc import Iterable, Mapping

from .errors import ArgumentError, FileError
from .model import Path
from .placement import Pin


def listed(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def place_list(places: str | Iterable[str] | None) -> str | None:
    return None if places is None else ",".join(listed(places))


def pin_fields(pins: Mapping[str, str] | Iterable[Pin]) -> list[dict[str, str | None]]:
    if isinstance(pins, Mapping):
        return [{"name": name, "place": place} for name, place in pins.items()]
    return [dataclasses.asdict(pin) for pin in pins]


def callback(name: str, function: object) -> object:
    if function is not None and not callable(function):
        hint = "; a list of places goes to `places`" if name == "place" else ""
        raise ArgumentError(f"{name}: {function!r} is not a function{hint}")
    return function


def plan_text(plan: Path | bytes) -> str | bytes:
    if isinstance(plan, bytes) or (isinstance(plan, str) and plan.lstrip().startswith("{")):
        return plan
    if not isinstance(plan, str | os.PathLike):
        raise ArgumentError("plan: it must be the JSON of `export_plan`, or the path of that")
    try:
        return pathlib.Path(plan).read_bytes()
    except OSError as error:
        raise FileError(f"cannot read the plan '{plan}': {error.strerror}") from None
