"""Plugins, their devices, and the memory of the process."""

import functools
import math
import os
from collections.abc import Mapping
from typing import Any

from . import _native
from .errors import ArgumentError
from .model import Path
from .reports import Device, Plugin, Rates


class Runtime:
    """The plugins, loaded with settings of your own. Predictors that are given none share one.

    `plugin_path` and `cache_folder` take the place of $OARLOCK_PLUGIN_PATH and $OARLOCK_CACHE_DIR.
    The keys of `plugin_options` are "PLUGIN.NAME".
    """

    def __init__(
        self,
        *,
        plugin_path: Path | None = None,
        cache_folder: Path | None = None,
        plugin_options: Mapping[str, object] | None = None,
    ) -> None:
        settings = (plugin_options or {}).items()
        self.__setstate__(
            {
                "plugin_path": None if plugin_path is None else os.fsencode(plugin_path),
                "cache_folder": None if cache_folder is None else os.fsencode(cache_folder),
                "plugin_options": [f"{name}={value}" for name, value in settings],
            }
        )

    def __getstate__(self) -> dict[str, Any]:
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._handle = _native.create_runtime(options)

    def plugins(self) -> list[Plugin]:
        """Every plugin, with its devices or the reason why it has none. It starts the drivers."""
        return _native.plugins(self._handle)

    def devices(self) -> list[Device]:
        """Every usable device, with its places. It starts the drivers."""
        return [device for plugin in self.plugins() for device in plugin.devices]

    def measure(self, place: str, threads: int | None = None) -> Rates:
        """Times one place, and keeps the result for later estimates."""
        return _native.measure(self._handle, place, threads or 0)


@functools.cache
def default_runtime() -> Runtime:
    return Runtime()


def plugins() -> list[Plugin]:
    """Every plugin, with its devices or the reason why it has none. It starts the drivers."""
    return default_runtime().plugins()


def devices() -> list[Device]:
    """Every usable device, with its places. It starts the drivers."""
    return default_runtime().devices()


def measure(place: str, threads: int | None = None) -> Rates:
    """Times one place, and keeps the result for later estimates."""
    return default_runtime().measure(place, threads)


def set_memory_limit(size: int | None) -> None:
    """Bounds the bytes of host memory that all of this process's models and predictors hold.

    None is the default: nine tenths of what the machine or the cgroup has.
    """
    if size is not None and not 0 < size < 2**64:
        raise ArgumentError(f"the memory limit cannot be {size} bytes")
    _native.set_memory_limit(0 if size is None else math.ceil(size))


def memory_limit() -> int:
    return _native.memory()[1]


def memory_in_use() -> int:
    """The bytes that count against `memory_limit`."""
    return _native.memory()[0]
