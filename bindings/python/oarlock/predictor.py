"""Running a model."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self

from . import _native
from ._inputs import Inputs, Signature
from ._options import callback, listed, pin_fields, place_list, plan_text
from ._pool import Pool
from .arrays import Array, Tensor
from .model import Model, ModelSource, Path, as_model
from .placement import Pin, Placement
from .plans import Check, Plan, Profile
from .reports import Counters, Forecast, TensorInfo
from .runtime import Runtime, default_runtime
from .training import Snapshot, Trainable, Variables

# Users store pickles, so one holds only public things, and no attribute that a predictor makes for
# itself: the model, the options by their keywords, the state of training, and a subclass's own.
Pickled = tuple[Model, dict[str, Any], Snapshot | None, dict[str, Any]]
OWN = {"_options", "_model", "_signature", "_outputs", *Trainable.__annotations__}


class Predictor(Trainable):
    """Runs a model on a list of places. Any number of threads may call it at once.

    places: best first, such as "opencl:fp16,cpu_onednn", or "auto". By default, the CPU.
    threads: for one run. By default, the big cores.
    fetches: names of tensors that a run gives after the model's outputs.
    strict: an op that no listed place takes is an error.
    policy, measuring, measuring_seconds: how ops get their places, and when kernels are timed.
    pins: ops that must go to a place, as `Pin`s or as {name pattern: place}.
    plan: one to follow, as JSON or as the path of that.
    place: your own placement, called as place(problem, choices) whenever a plan is made.
    on_measuring: called as on_measuring(done, total) while kernels are timed.
    reuse, disabled_passes: which tensors share memory, and which graph passes are left out.

    It pickles as its model, these options and its state of training. The copy plans anew, for the
    hardware that it arrives on.
    """

    def __init__(
        self,
        model: ModelSource,
        places: str | Iterable[str] | None = None,
        *,
        threads: int | None = None,
        fetches: str | Iterable[str] = (),
        strict: bool = False,
        policy: Literal["priority", "cost"] | None = None,
        measuring: Literal["never", "once", "each_shape"] | None = None,
        measuring_seconds: float | None = None,
        pins: Mapping[str, str] | Iterable[Pin] = (),
        plan: Path | bytes | None = None,
        place: Placement | None = None,
        on_measuring: Callable[[int, int], object] | None = None,
        reuse: Literal["keep_inputs", "none", "all"] | None = None,
        disabled_passes: str | Iterable[str] = (),
        runtime: Runtime | None = None,
    ) -> None:
        self._options: dict[str, Any] = {
            "places": place_list(places),
            "threads": threads,
            "fetches": listed(fetches),
            "strict": strict,
            "policy": policy,
            "measuring": measuring,
            "measuring_seconds": measuring_seconds,
            "pins": pin_fields(pins),
            "plan": None if plan is None else plan_text(plan),
            "place": callback("place", place),
            "on_measuring": callback("on_measuring", on_measuring),
            "reuse": reuse,
            "disabled_passes": listed(disabled_passes),
            "runtime": runtime,
        }
        self._model = as_model(model)
        self._signature = Signature(self._model.info)
        self._outputs = [*self._model.info.outputs, *map(TensorInfo, self._options["fetches"])]
        self._is_training = self._model.info.trains
        self._frozen = frozenset()

        runtime = runtime or default_runtime()
        handle = _native.create_predictor(runtime._handle, self._model._handle, self._options)
        self._adopt(handle, self._model.info.trains)

    def _adopt(self, handle: "_native.Predictor", has_state: bool) -> None:
        self._pool = Pool(handle, has_state)
        self._variables = Variables(self._pool, self._model.info)

    def clone(self) -> Self:
        """A predictor that shares the plans and weights, and has a copy of the training state."""
        clone = object.__new__(type(self))
        with self._pool.at_rest():
            vars(clone).update(vars(self))
            clone._adopt(_native.clone(self._pool.first), self._pool.has_state)
        return clone

    __copy__ = clone

    def __getstate__(self) -> Pickled:
        options = self._options | {"pins": [Pin(**fields) for fields in self._options["pins"]]}
        attributes = {name: value for name, value in vars(self).items() if name not in OWN}
        return self._model, options, self._snapshot(), attributes

    def __setstate__(self, state: Pickled) -> None:
        model, options, snapshot, attributes = state
        vars(self).update(attributes)
        Predictor.__init__(self, model, **options)
        if snapshot:
            self._resume(*snapshot)

    def __repr__(self) -> str:
        places = self._options["places"] or "the CPU"
        return f"<oarlock.Predictor on {places}, from {self.input_names} to {self.output_names}>"

    # ---- Describing ----

    @property
    def model(self) -> Model:
        return self._model

    @property
    def inputs(self) -> list[TensorInfo]:
        """As the model declares them. A shape is a hint: what the ops accept runs."""
        return list(self._signature.inputs)

    @property
    def outputs(self) -> list[TensorInfo]:
        """The model's, and then the fetches, of which only a plan knows more than the name."""
        return list(self._outputs)

    @property
    def input_names(self) -> list[str]:
        return [info.name for info in self.inputs]

    @property
    def output_names(self) -> list[str]:
        return [info.name for info in self.outputs]

    @property
    def counters(self) -> Counters:
        """Totals over this predictor and all its clones."""
        return self._pool.call(_native.counters)

    # ---- Running ----

    def run(self, inputs: Inputs) -> list[Array]:
        """Gives new arrays, in the order of `outputs`. Those with sequences are `LoDArray`s.

        `inputs` is a dict by name, a list by position, or the one input's array. All are needed in
        every call. They are not copied if they are contiguous and of the model's types.
        """
        tensors = self._signature.tensors(inputs)
        return self._pool.call(_native.run, self._options, tensors, len(self._outputs))

    def cancel(self) -> bool:
        """Makes the calls that are planning or running, in all threads, raise `CancelledError`.

        It returns whether there are any. Later calls, and those of a `clone`, are not affected.
        """
        return self._pool.cancel()

    # ---- Plans. With no inputs, they are for the declared shapes, with 1 for what is open. ----

    def plan(self, inputs: Inputs | None = None) -> Plan:
        """Each step of a run, with its place and the reason for that."""
        return self._pool.call(_native.plan, self._options, self._tensors(inputs))

    def export_plan(self, inputs: Inputs | None = None) -> str:
        """The plan as JSON, which `Predictor(plan=...)` and the command follow."""
        return self._pool.call(_native.export_plan, self._options, self._tensors(inputs))

    def export_problem(self, inputs: Inputs | None = None) -> str:
        """The cost table that the policy saw as JSON, for `oarlock.solve` or a solver of yours."""
        return self._pool.call(_native.export_problem, self._options, self._tensors(inputs))

    def compare(self, inputs: Inputs | None = None) -> list[Forecast]:
        """The predicted time on each place of this machine alone, fastest first."""
        return self._pool.call(_native.compare, self._options, self._tensors(inputs))

    def profile(self, inputs: Inputs | None = None, runs: int = 10) -> Profile:
        """The measured time of each step."""
        return self._pool.call(_native.profile, self._options, self._tensors(inputs), runs)

    def check(self, inputs: Inputs, max_error: float | None = None) -> Check:
        """Each step's error beside the reference. By default its precision sets the tolerance."""
        return self._pool.call(_native.check, self._options, self._tensors(inputs), max_error or 0)

    def _tensors(self, inputs: Inputs | None) -> list[Tensor]:
        return self._signature.tensors(self._signature.zeros() if inputs is None else inputs)
