"""Builds Paddle training programs, exports them as ProgramDesc, and takes steps in Paddle."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from command import Tensors, input_options, oarlock
from paddle import nn, static
from programs import EXPORTED, WRITES_PIR, Variable, execute, old_ir, store_weights

Optimizer = Callable[[], Any]  # makes one; Paddle must be in static mode by then

HOUSING_WEIGHTS = [
    *(-0.652004898, 0.20021981, -0.495265841, -0.333853811, -0.502756774, -0.560279489),
    *(-0.199244916, 0.419966817, 0.211524963, 0.544829845, -0.577012718, -0.0849825144),
    -0.130050242,
]


class Training:
    """A program with its own variables. `build` adds the forward ops, and returns the loss.

    The export has no feed and fetch ops: its inputs are in the order of use, and its output is the
    loss. Without an optimizer, the program has only its forward ops.
    """

    def __init__(
        self, build: Callable[[], Variable], optimizer: Optimizer | None, seed: int = 1
    ) -> None:
        paddle.enable_static()
        paddle.seed(seed)
        self.scope = static.Scope()
        self.path = Path()  # the folder, once it is exported

        with old_ir(WRITES_PIR), static.scope_guard(self.scope):
            self.executor = static.Executor(paddle.CPUPlace())
            self.main, startup = static.Program(), static.Program()
            with static.program_guard(self.main, startup), paddle.utils.unique_name.guard():
                self.loss = build()
                if optimizer:
                    optimizer().minimize(self.loss)
            self.executor.run(startup)

    def variables(self) -> Tensors:
        names = [variable.name for variable in self.main.list_vars() if variable.persistable]
        return {name: np.array(self.scope.find_var(name).get_tensor()) for name in sorted(names)}

    def set_variables(self, values: Tensors) -> None:
        with static.scope_guard(self.scope):
            store_weights(values)

    def export(self, folder: Path, combined: bool = True) -> "Training":
        """As model.pdmodel and model.pdiparams, or as __model__ and a file for each variable."""
        program, weights = ("model.pdmodel", "model.pdiparams") if combined else ("__model__", None)

        with old_ir(WRITES_PIR), static.scope_guard(self.scope):
            paddle.save(self.main, str(folder / program))
            paddle.distributed.io.save_persistables(self.executor, str(folder), self.main, weights)
        self.path = folder
        EXPORTED.append(folder)
        return self

    def step(self, inputs: Tensors, fetches: Sequence[str] = ()) -> list[np.ndarray]:
        """The loss before the step, and then the fetched tensors."""
        with old_ir(WRITES_PIR), static.scope_guard(self.scope):
            return execute(self.executor, self.main, inputs, [self.loss, *fetches])


def append(
    type: str, inputs: dict[str, Any], outputs: Sequence[str] = ("Out",), **attributes: Any
) -> Variable:
    """The first result of an op that no function of today's Paddle writes."""
    block = static.default_main_program().global_block()
    results = {slot: block.create_var(dtype=next(iter(inputs.values())).dtype) for slot in outputs}
    block.append_op(type=type, inputs=inputs, outputs=results, attrs=attributes)
    return results[outputs[0]]


def housing_loss() -> Variable:
    x, y = static.data("x", [-1, 13]), static.data("y", [-1, 1])
    weight = static.create_parameter([13, 1], "float32", "fc_0.w_0")
    bias = static.create_parameter([1], "float32", "fc_0.b_0", is_bias=True)

    line = append("elementwise_add", {"X": append("mul", {"X": x, "Y": weight}), "Y": bias}, axis=1)
    return append("mean", {"X": nn.functional.square_error_cost(line, y)})


def housing(folder: Path, optimizer: Optimizer | None = None, combined: bool = True) -> Training:
    """The line of Paddle-Lite's training demo, with its first weights: x [N, 13] and y [N, 1]."""
    training = Training(housing_loss, optimizer or (lambda: paddle.optimizer.SGD(0.001)))
    training.set_variables({"fc_0.w_0": np.array(HOUSING_WEIGHTS, np.float32).reshape(13, 1)})
    return training.export(folder, combined)


def lenet_loss(side: int, dropout: float) -> Variable:
    """Small pictures keep their size in the second convolution too."""
    image = static.data("image", [-1, 1, side, side])
    label = static.data("label", [-1, 1], "int64")
    padding = 2 if side < 16 else 0
    last_side = (side // 2 + 2 * padding - 4) // 2

    layers = nn.Sequential(
        *(nn.Conv2D(1, 6, 5, padding=2), nn.BatchNorm2D(6), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Conv2D(6, 16, 5, padding=padding), nn.BatchNorm2D(16), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Flatten(), nn.Linear(16 * last_side**2, 120), nn.ReLU()),
        *([nn.Dropout(dropout)] if dropout else []),
        *(nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )
    logits = static.default_main_program().global_block().create_var(name="logits")
    return nn.functional.cross_entropy(paddle.assign(layers(image), logits), label)


def lenet(
    folder: Path, optimizer: Optimizer | None = None, side: int = 28, dropout: float = 0
) -> Training:
    """With batch norm: image [N, 1, side, side] and label [N, 1]. Its scores are "logits"."""
    optimizer = optimizer or (lambda: paddle.optimizer.Momentum(0.01, 0.9))
    return Training(lambda: lenet_loss(side, dropout), optimizer).export(folder)


# ---- Training in Oarlock ----


def rows(data: Tensors, start: int, end: int) -> Tensors:
    return {name: values[start:end] for name, values in data.items()}


def train(model: Path, data: Tensors, folder: Path, *options: object) -> dict[str, Any]:
    """Saves in `folder`, and gives the report."""
    folder.mkdir(exist_ok=True)
    line = *input_options(str(folder), data), *options, "-o", folder, "--json"
    return json.loads(oarlock("train", model, *line).stdout)


def open_in_paddle(folder: Path) -> tuple[Any, Any]:
    """The program, and a scope with its variables."""
    scope = static.Scope()
    with static.scope_guard(scope):
        executor = static.Executor(paddle.CPUPlace())
        return static.load_inference_model(str(folder / "model"), executor)[0], scope


def saved_variables(folder: Path) -> Tensors:
    program, scope = open_in_paddle(folder)
    names = [variable.name for variable in program.list_vars() if variable.persistable]
    return {name: np.array(scope.find_var(name).get_tensor()) for name in names}
