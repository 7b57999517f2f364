"""The peer: PyTorch with cuDNN, and the torchvision networks that both sides run."""

import copy
import warnings
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
import torchvision
from gpu_engine import TURN_MS
from torch import nn
from turns import take_turn

DEVICE = "cuda"
SIZE = 224
MATRIX_SIDE = 8192
DTYPES = {"fp32": torch.float32, "fp16": torch.float16}
FORMATS = {"nchw": torch.contiguous_format, "nhwc": torch.channels_last}
FORMATS_TO_TRY = {"fp32": ["nchw", "nhwc"], "fp16": ["nhwc"]}

torch.backends.cudnn.benchmark = True
torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
torch.set_grad_enabled(False)


def describe() -> str:
    versions = f"PyTorch {torch.__version__} with cuDNN {torch.backends.cudnn.version()}"
    return f"{versions} on {torch.cuda.get_device_name()}"


def pictures(count: int, seed: int) -> np.ndarray:
    """Noise at several scales, so that pictures differ even after they are averaged."""
    random = torch.Generator().manual_seed(seed)
    layers = [torch.randn(count, 3, side, side, generator=random) for side in (1, 7, 28, SIZE)]
    return torch.stack([nn.functional.interpolate(x, SIZE) for x in layers]).sum(0).numpy() / 2


def seeded_network(name: str) -> nn.Module:
    """Each batch norm has the statistics of its real input, which keeps activations of order one.
    Its bias is positive: a random network that cuts off half of its activations in each layer
    amplifies rounding far more than a trained one."""
    torch.manual_seed(1)
    network = getattr(torchvision.models, name)().eval()
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.weight.uniform_(0.5, 1)
            layer.bias.uniform_(0.2, 1)
            layer.momentum = 1
            layer.train()
    network(torch.from_numpy(pictures(8, seed=0)))
    return network.eval()


def export(network: nn.Module, file: Path) -> Path:
    example = torch.zeros(1, 3, SIZE, SIZE)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (example,),
            str(file),
            input_names=["x"],
            output_names=["y"],
            dynamic_axes={"x": {0: "batch"}, "y": {0: "batch"}},
            dynamo=False,
        )
    return file


def reference(network: nn.Module, x: np.ndarray) -> np.ndarray:
    return copy.deepcopy(network).to(DEVICE)(torch.from_numpy(x).to(DEVICE)).cpu().numpy()


def fold_batch_norm(network: nn.Module) -> nn.Module:
    folded = copy.deepcopy(network)
    for parent in list(folded.modules()):
        for (first, conv), (second, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, first, nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, nn.Identity())
    return folded


def capture(work: Callable[[], torch.Tensor]) -> tuple[Callable[[], None], torch.Tensor]:
    """A function that replays `work` as a CUDA graph and waits for it, and the tensor it fills."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):  # cuDNN picks its kernels
            work()
    torch.cuda.synchronize()

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
    with torch.cuda.graph(graph):
        result = work()

    def replay() -> None:
        graph.replay()
        stream.synchronize()

    return replay, result


def time_runs(run: Callable[[], object]) -> float:
    return take_turn(SimpleNamespace(run=run), TURN_MS)


class Peer:
    """On the device, its input is already in the type and the format that it computes in."""

    def __init__(self, folded: nn.Module, x: np.ndarray, precision: str, layout: str) -> None:
        form = {"dtype": DTYPES[precision], "memory_format": FORMATS[layout]}
        self.layout, self.on_host = layout, torch.from_numpy(x)
        self.network = copy.deepcopy(folded).to(DEVICE).to(**form)
        self.input = self.on_host.to(DEVICE).to(**form)
        self.replay, self.output = capture(lambda: self.network(self.input))

        # Left to itself, PyTorch would convert a tensor from the host on the CPU.
        self.arrival = self.on_host.to(DEVICE)
        self.convert_and_replay, self.departure = capture(
            lambda: self.network(self.arrival.to(**form)).float()
        )

    def run_on_device(self) -> np.ndarray:
        self.replay()
        return self.output.float().cpu().numpy()

    def run_from_host(self) -> np.ndarray:
        self.arrival.copy_(self.on_host, non_blocking=True)
        self.convert_and_replay()
        return self.departure.cpu().numpy()

    def time_on_device(self) -> float:
        return time_runs(self.replay)

    def time_from_host(self) -> float:
        return time_runs(self.run_from_host)


def best_peer(network: nn.Module, x: np.ndarray, precision: str) -> Peer:
    folded = fold_batch_norm(network)
    peers = [Peer(folded, x, precision, layout) for layout in FORMATS_TO_TRY[precision]]
    return min(peers, key=lambda peer: min(peer.time_on_device() for _ in range(3)))


def peak_teraflops(precision: str) -> float:
    a, b = torch.randn(2, MATRIX_SIDE, MATRIX_SIDE, device=DEVICE, dtype=DTYPES[precision])
    replay, _ = capture(lambda: a @ b)
    return 2 * MATRIX_SIDE**3 / min(time_runs(replay) for _ in range(3)) / 1e9
