"""Options in the one form that the library takes, which can also travel to another machine."""

import dataclasses
import pathlib
from collections.abc import Iterable, Mapping

from .errors import FileError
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


def plan_text(plan: Path) -> str | bytes:
    if isinstance(plan, str) and plan.lstrip().startswith("{"):
        return plan
    try:
        return pathlib.Path(plan).read_bytes()
    except OSError as error:
        raise FileError(f"cannot read the plan '{plan}': {error.strerror}") from None
