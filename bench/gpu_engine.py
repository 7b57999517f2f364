"""Oarlock on an OpenCL place, in a process of its own, with its data on the device or the host."""

import argparse
import ctypes
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import liboarlock
import numpy as np
from gpu_cases import checked_error
from liboarlock import POLICY_COST, POLICY_PRIORITY, Predictor, Rates, tensor_like
from turns import Ask, Failure, engine_process, take_turn

TURN_MS = 40
CL_MEM_COPY_HOST_PTR = 1 << 5


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: Sequence[np.ndarray]
    references: Sequence[np.ndarray]
    precision: str
    policy: str
    is_strict: bool = True


@dataclass(frozen=True)
class Facts:
    """Of the plan for data on the device."""

    device: str
    error: float
    first_run_seconds: float
    multiply_adds: int
    launching_steps: int
    steps_elsewhere: int  # transfers, and ops on the CPU


class Buffers:
    """The application's side of OpenCL."""

    def __init__(self, predictor: Predictor) -> None:
        self.driver = ctypes.CDLL("libOpenCL.so.1")
        self.driver.clCreateBuffer.restype = c_void_p
        self.context, self.queue = c_void_p(), c_void_p()
        for name, handle in ((b"cl_context", self.context), (b"cl_command_queue", self.queue)):
            predictor.call("predictor_device_handle", predictor.predictor, name, byref(handle))

    def create(self, values: np.ndarray) -> c_void_p:
        flags, size = ctypes.c_uint64(CL_MEM_COPY_HOST_PTR), c_size_t(values.nbytes)
        buffer = self.driver.clCreateBuffer(self.context, flags, size, values.ctypes, None)
        if not buffer:
            raise Failure("the driver made no buffer")
        return c_void_p(buffer)

    def read(self, buffer: c_void_p, like: np.ndarray) -> np.ndarray:
        values = np.empty(like.shape, like.dtype)
        span = c_size_t(0), c_size_t(values.nbytes)
        if self.driver.clEnqueueReadBuffer(
            self.queue, buffer, True, *span, values.ctypes, 0, None, None
        ):
            raise Failure("the driver could not read a buffer")
        return values


class Engine(Predictor):
    def __init__(self, library: Path, job: Job, layout: str, tuning_seconds: float) -> None:
        self.job, self.place = job, f"opencl:{job.precision}:{layout}".encode()
        super().__init__(
            library,
            job.model,
            places=self.place,
            strict=job.is_strict,
            policy=POLICY_COST if job.policy == "tuned" else POLICY_PRIORITY,
            measuring_seconds=tuning_seconds,
        )
        self.buffers = Buffers(self)
        self.input_buffers = [self.buffers.create(values) for values in job.inputs]
        self.output_buffers = [
            self.buffers.create(np.full(like.shape, np.nan, like.dtype)) for like in job.references
        ]
        self.facts = self.check_on_device()
        self.keep_on_host()
        self.run()
        checked_error(self.outputs(), job.references, job.precision)

    def lend_output(self, index: int, buffer: c_void_p | None) -> None:
        size = c_size_t(self.job.references[index].nbytes)
        self.call("predictor_borrow_device_output", self.predictor, c_size_t(index), buffer, size)

    def keep_on_device(self) -> None:
        for index, buffer in enumerate(self.input_buffers):
            tensor = byref(tensor_like(self.job.inputs[index], buffer))
            self.call("predictor_borrow_device_input", self.predictor, c_size_t(index), tensor)
        for index, buffer in enumerate(self.output_buffers):
            self.lend_output(index, buffer)

    def keep_on_host(self) -> None:
        self.borrow(*self.job.inputs)
        for index in range(len(self.output_buffers)):
            self.lend_output(index, None)

    def check_on_device(self) -> Facts:
        self.keep_on_device()
        start = time.perf_counter()
        self.run()
        seconds = time.perf_counter() - start
        outputs = list(map(self.buffers.read, self.output_buffers, self.job.references))
        steps = [step for step in self.steps() if step.cost_us > 0]  # a view costs nothing
        here = [s for s in steps if s.place.startswith(b"opencl") and s.kind != b"transfer"]
        return Facts(
            device=here[0].device.decode(),
            error=checked_error(outputs, self.job.references, self.job.precision),
            first_run_seconds=seconds,
            multiply_adds=sum(step.multiply_adds for step in steps),
            launching_steps=len(here),
            steps_elsewhere=len(steps) - len(here),
        )

    def describe(self) -> Facts:
        return self.facts

    def time_on_device(self) -> float:
        self.keep_on_device()
        return take_turn(self, TURN_MS)

    def time_from_host(self) -> float:
        self.keep_on_host()
        return take_turn(self, TURN_MS)

    def launch_us(self) -> float:
        rates = Rates()
        self.call("runtime_measure", self.runtime, self.place, 0, byref(rates))
        return float(rates.launch_us)


def start(job: Job, arguments: argparse.Namespace) -> AbstractContextManager[Ask]:
    """It gets ready at once, beside the caller. A cache holds one tuning of a model, and its times
    would also guide an untuned plan, so each policy and batch has its own."""
    library = liboarlock.find(arguments.build)
    cache = arguments.cache / f"{job.policy}-{len(job.inputs[0])}"
    make = partial(Engine, library, job, arguments.layout, arguments.tuning_seconds)
    return engine_process(make, variables={"OARLOCK_CACHE_DIR": str(cache)})
