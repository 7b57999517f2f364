"""Lets many threads call what the library gives to one at a time."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from . import _native

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Pool:
    """A predictor of the library, and clones for the threads that find it busy.

    Clones would not see each other's steps, so once it has state, threads take turns instead.
    """

    def __init__(self, first: "_native.Predictor", has_state: bool) -> None:
        self.first = first
        self.has_state = has_state
        self.lock = threading.RLock()  # of `first`
        self.clones: list[_native.Predictor] = []
        self.idle_clones: list[_native.Predictor] = []
        pools.add(self)

    def at_rest(self) -> contextlib.AbstractContextManager[object]:
        """Keeps other threads from changing the state, if there is any."""
        return self.lock if self.has_state else contextlib.nullcontext()

    def call(
        self,
        function: "Callable[Concatenate[_native.Predictor, Arguments], Result]",
        *arguments: Arguments.args,
        **keywords: Arguments.kwargs,
    ) -> Result:
        lock = self.lock
        if lock.acquire(blocking=self.has_state):
            try:
                return function(self.first, *arguments, **keywords)
            finally:
                lock.release()

        try:
            clone = self.idle_clones.pop()
        except IndexError:
            clone = _native.clone(self.first)
            self.clones.append(clone)
        try:
            return function(clone, *arguments, **keywords)
        finally:
            self.idle_clones.append(clone)

    def cancel(self) -> bool:
        reached = [_native.cancel(predictor) for predictor in (self.first, *self.clones)]
        return any(reached)


pools: weakref.WeakSet[Pool] = weakref.WeakSet()


def renew_locks() -> None:
    """Their holders do not follow into a child. If one was inside the library, that refuses."""
    for pool in pools:
        pool.lock = threading.RLock()


os.register_at_fork(after_in_child=renew_locks)
