"""The layers of legacy Paddle in NumPy, as plain loops."""

from collections.abc import Callable, Sequence

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def split(x: np.ndarray, offsets: Sequence[int]) -> list[np.ndarray]:
    return np.split(x, offsets[1:-1])


def window_count(length: int, extent: int, stride: int, padding: int, rounds_up: bool) -> int:
    return (length + 2 * padding - extent + (stride - 1) * rounds_up) // stride + 1


def convolve(
    x: np.ndarray,
    weight: np.ndarray,
    strides: Sequence[int] = (1, 1),
    pads: Sequence[int] = (0, 0),
    dilations: Sequence[int] = (1, 1),
    rounds_up: bool = False,
) -> np.ndarray:
    filters, depth, *window = weight.shape
    extents = [(window[i] - 1) * dilations[i] + 1 for i in (0, 1)]
    sizes = [
        window_count(x.shape[2 + i], extents[i], strides[i], pads[i], rounds_up) for i in (0, 1)
    ]
    padded = np.pad(x, [(0, 0), (0, 0), *((pads[i], pads[i] + strides[i]) for i in (0, 1))])
    result = np.zeros((len(x), filters, *sizes))
    for index, row, column in np.ndindex(filters, *sizes):
        first = index // (filters * depth // x.shape[1]) * depth
        taps = padded[
            :,
            first : first + depth,
            row * strides[0] :: dilations[0],
            column * strides[1] :: dilations[1],
        ]
        result[:, index, row, column] = (taps[:, :, : window[0], : window[1]] * weight[index]).sum(
            axis=(1, 2, 3)
        )
    return result


def pool(
    x: np.ndarray, kind: str, window: Sequence[int], stride: int, padding: int, rounds_up: bool
) -> np.ndarray:
    """`kind` is "max", "clipped" or "full": what an average divides by."""
    sizes = [window_count(x.shape[2 + i], window[i], stride, padding, rounds_up) for i in (0, 1)]
    result = np.zeros((*x.shape[:2], *sizes))
    for row, column in np.ndindex(*sizes):
        top, left = row * stride - padding, column * stride - padding
        taps = x[:, :, max(top, 0) : top + window[0], max(left, 0) : left + window[1]]
        area = np.prod(window) if kind == "full" else taps[0, 0].size
        result[:, :, row, column] = (
            taps.max(axis=(2, 3)) if kind == "max" else taps.sum(axis=(2, 3)) / area
        )
    return result


def normalize(
    x: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    scale: np.ndarray,
    shift: np.ndarray,
    epsilon: float = 1e-5,
) -> np.ndarray:
    """Along axis 1 of x."""
    y = (np.moveaxis(x, 1, -1) - mean) / np.sqrt(variance + epsilon) * scale + shift
    return np.moveaxis(y, -1, 1)


def lstm(
    rows: np.ndarray,
    weight: np.ndarray,
    bias: np.ndarray,
    functions: Sequence[Function] = (np.tanh, sigmoid, np.tanh),
) -> np.ndarray:
    """One sequence."""
    act, gate, state = functions
    size = len(weight)
    peep_i, peep_f, peep_o = np.split(bias[4 * size :], 3)
    h = c = np.zeros(size)
    result = np.zeros((len(rows), size))
    for step, row in enumerate(rows):
        a, i, f, o = np.split(row + h @ weight + bias[: 4 * size], 4)
        c = act(a) * gate(i + c * peep_i) + c * gate(f + c * peep_f)
        h = result[step] = gate(o + c * peep_o) * state(c)
    return result


def contexts(rows: np.ndarray, start: int, length: int, padding: np.ndarray) -> np.ndarray:
    """One sequence. `padding` has the rows before it, and then those after it."""
    before = max(-start, 0)
    padded = np.concatenate([padding[:before], rows, padding[before:]])
    return np.array([padded[t + start + before :][:length].ravel() for t in range(len(rows))])
