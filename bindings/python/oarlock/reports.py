"""What the library says of hardware, models and predictors. Its headers explain each field."""

from dataclasses import dataclass

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Device:
    name: str
    is_cpu: bool
    places: list[str]


@dataclass(frozen=True)
class Plugin:
    name: str
    path: str | None
    problem: str | None  # why it did not load or has no device
    devices: list[Device]


@dataclass(frozen=True)
class Rates:
    gflops: float
    gigabytes: float
    launch_us: float
    transfer_gigabytes: float
    wait_us: float


@dataclass(frozen=True)
class Forecast:
    place: str
    device: str
    problem: str | None  # why the place cannot run the model
    predicted_ms: float
    measured_share: float
    host_share: float


@dataclass(frozen=True)
class TensorInfo:
    name: str
    dtype: str = "unknown"
    shape: tuple[int | None, ...] | None = None  # None for what the model leaves open
    lod_levels: int = 0


@dataclass(frozen=True)
class OpUsage:
    type: str
    count: int
    is_supported: bool


@dataclass(frozen=True)
class ModelInfo:
    format: str
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    ops: list[OpUsage]
    weight_bytes: int
    has_weights: bool
    trains: bool
    variables: list[TensorInfo]


@dataclass(frozen=True)
class Progress:
    """What dropout drops follows from these two alone."""

    seed: int
    steps: int


@dataclass(frozen=True)
class Counters:
    threads: int
    plans_made: int
    constants_packed: int
