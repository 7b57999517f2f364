"""Writes the two programs of this folder: a line's training, and its prediction alone.

Needs Paddle 2, as in tests/requirements.txt.
"""

from pathlib import Path

import paddle
from paddle import static

FOLDER = Path(__file__).parent


def write_program(name: str, program: static.Program) -> None:
    """Without the call stacks, which hold the paths of the machine that made it."""
    for op in program.global_block().ops:
        op.desc.remove_attr("op_callstack")
    (FOLDER / f"{name}.pdmodel").write_bytes(program.desc.serialize_to_string())


def main() -> None:
    paddle.enable_static()
    x = static.data("x", [None, 13])
    y = static.data("y", [None, 1])
    price = static.nn.fc(x, 1, weight_attr=paddle.nn.initializer.Constant(0))
    loss = paddle.mean(paddle.nn.functional.square_error_cost(price, y))
    executor = static.Executor(paddle.CPUPlace())

    prediction = static.normalize_program(static.default_main_program().clone(True), [x], [price])
    write_program("predict", prediction)

    # Paddle's exporters drop the gradient and optimizer ops, so the feeds and fetches go in here.
    paddle.optimizer.SGD(0.001).minimize(loss)
    executor.run(static.default_startup_program())
    training = static.default_main_program().clone()
    static.io.prepend_feed_ops(training, [x.name, y.name])
    static.io.append_fetch_ops(training, [loss.name])
    static.io.save_vars(
        executor,
        str(FOLDER),
        training,
        predicate=static.io.is_persistable,
        filename="train.pdiparams",
    )
    write_program("train", training)


if __name__ == "__main__":
    main()
