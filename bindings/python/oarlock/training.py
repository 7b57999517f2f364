"""What a predictor holds between its runs."""

import os
from collections.abc import Iterator, Mapping

from numpy.typing import ArrayLike

from . import _native
from ._pool import Pool
from .arrays import Array, Port
from .errors import ArgumentError
from .model import Path
from .reports import ModelInfo, Progress

Snapshot = tuple[dict[str, Array], Progress, frozenset[str], bool]


class Variables(Mapping[str, Array]):
    """The weights and the optimizer's state, by name. Reading gives a copy, which is read-only."""

    def __init__(self, pool: Pool, info: ModelInfo) -> None:
        self._pool = pool
        self._ports = {each.name: Port("variable", each) for each in info.variables}
        self._positions = {name: position for position, name in enumerate(self._ports)}

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        array = self._pool.call(_native.variable, self._find(name))
        array.flags.writeable = False
        return array

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self._pool.call(_native.set_variable, self._find(name), self._ports[name].tensor(value))

    def __contains__(self, name: object) -> bool:
        return name in self._ports

    def __iter__(self) -> Iterator[str]:
        return iter(self._ports)

    def __len__(self) -> int:
        return len(self._ports)

    def __repr__(self) -> str:
        return f"<oarlock variables {list(self)}>"

    def _find(self, name: str) -> int:
        if name not in self:
            raise ArgumentError(f"the model has no variable {name!r}")
        return self._positions[name]


class Trainable:
    """The part of a predictor for a model that holds its optimizer. Each of its runs is a step."""

    _pool: Pool
    _variables: Variables
    _is_training: bool
    _frozen: frozenset[str]

    @property
    def variables(self) -> Variables:
        """The weights and the optimizer's state, to be read and assigned by name."""
        return self._variables

    @property
    def training(self) -> bool:
        """While this is off, a run only evaluates, and changes nothing."""
        return self._is_training

    @training.setter
    def training(self, is_on: bool) -> None:
        with self._pool.lock:
            self._pool.has_state |= bool(is_on)
            self._pool.call(_native.set_training, is_on)
            self._is_training = bool(is_on)

    @property
    def progress(self) -> Progress:
        """The seed of dropout, and the count of steps."""
        return self._pool.call(_native.progress)

    @progress.setter
    def progress(self, progress: Progress) -> None:
        self._pool.has_state = True
        self._pool.call(_native.set_progress, progress)

    @property
    def frozen(self) -> frozenset[str]:
        return self._frozen

    def freeze(self, *names: str) -> None:
        """No step changes these variables, or the optimizer's state for them."""
        self._set_frozen(names, True)

    def unfreeze(self, *names: str) -> None:
        self._set_frozen(names, False)

    def draw_variables(self, seed: int) -> None:
        """Starts training anew, from random weights. Frozen variables stay."""
        self._pool.call(_native.draw_variables, seed)

    def save(self, folder: Path) -> None:
        """Writes the model with its current variables. A predictor of it goes on from here."""
        self._pool.call(_native.save, os.fsencode(folder))

    def prepare_save(self, folder: Path) -> None:
        """Fails now if `save` would refuse the folder later."""
        self._pool.call(_native.prepare_save, os.fsencode(folder))

    def _set_frozen(self, names: tuple[str, ...], is_frozen: bool) -> None:
        with self._pool.lock:
            for index in [self._variables._find(name) for name in names]:
                self._pool.call(_native.freeze, index, is_frozen)
            self._frozen = self._frozen.union(names) if is_frozen else self._frozen - set(names)

    def _snapshot(self) -> Snapshot | None:
        if not self._pool.has_state:
            return None
        with self._pool.lock:
            return dict(self.variables), self.progress, self.frozen, self.training

    def _resume(
        self, variables: dict[str, Array], progress: Progress, frozen: frozenset[str], is_on: bool
    ) -> None:
        for name, value in variables.items():
            self.variables[name] = value
        self.progress = progress
        self.freeze(*frozen)
        self.training = is_on
