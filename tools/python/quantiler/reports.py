"""The reports that calls give, and their parts. All are immutable, and figures are for one run.

Attributes have the names of the keys in the command line's JSON. One that the JSON leaves out is None.
"""

from dataclasses import dataclass

from ._record import PageReport, Report

__all__ = [
    "BenchReport",
    "BoardUse",
    "CompileReport",
    "Edge",
    "InspectReport",
    "MemoryItem",
    "MemoryUse",
    "MetricSearch",
    "NodeNote",
    "OpCounts",
    "OptimizeReport",
    "Port",
    "Precision",
    "Proof",
    "Report",
    "RunReport",
    "Scores",
    "SelfTestDifference",
    "SelfTestReport",
    "TensorError",
    "VerifyReport",
    "WidenedTensor",
]


@dataclass(frozen=True, kw_only=True)
class NodeNote:
    """A node, and why it stays in float or had its operands rescaled."""

    node: str
    op: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Proof:
    """How far a node's integer form can be from its meaning. `status` is "exact", "bounded" or "unproved"."""

    node: str
    op: str
    status: str
    max_steps: int | None


@dataclass(frozen=True, kw_only=True)
class Edge:
    """An input or an output of a program. It has a scale and a zero point if it holds codes."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    scale: float | None = None
    zero_point: int | None = None


@dataclass(frozen=True, kw_only=True)
class WidenedTensor:
    """A tensor that got 16 bits. `part` is "result" or "weights", and `alone_db` the SQNR if only it has 8."""

    name: str
    part: str
    alone_db: float


@dataclass(frozen=True, kw_only=True)
class MetricSearch:
    """Your metric: its target, and its value for the model, for the first program, and for the last."""

    target: float
    source: float
    initial: float
    program: float


@dataclass(frozen=True, kw_only=True)
class Precision:
    """What the search for mixed precision did. Each SQNR is that of the worst output."""

    target_sqnr_db: float | None = None
    metric: MetricSearch | None = None
    initial_sqnr_db: float
    sqnr_db: float
    samples: int
    widened: tuple[WidenedTensor, ...]


@dataclass(frozen=True, kw_only=True)
class MemoryItem:
    """A part of RAM or flash. If `is_bound`, the C compiler decides it and `bytes` is an upper bound."""

    bytes: int
    is_bound: bool


@dataclass(frozen=True, kw_only=True)
class MemoryUse:
    """All of RAM or flash, and its parts by name."""

    bytes: int
    items: dict[str, MemoryItem]


@dataclass(frozen=True, kw_only=True)
class BoardUse:
    """What the C export takes on a microcontroller, when built with `compiler`."""

    ram: MemoryUse
    flash: MemoryUse
    input_bytes: int
    output_bytes: int
    compiler: str


@dataclass(frozen=True, kw_only=True, repr=False)
class CompileReport(PageReport):
    """From `compile`. The program is integer-only if `float_ops` is empty."""

    target: str
    calibration_samples: int
    float_ops: tuple[NodeNote, ...]
    rescales: tuple[NodeNote, ...]
    proofs: tuple[Proof, ...]
    inputs: tuple[Edge, ...]
    outputs: tuple[Edge, ...]
    precision: Precision | None = None
    macs: int
    tiles: int
    constant_bytes: int
    scratchpad_bytes: int
    scratchpad_peak_bytes: int
    external_arena_bytes: int
    external_traffic_bytes: int
    compulsory_traffic_bytes: int
    board: BoardUse | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class RunReport(Report):
    """From `run`. `isa` is set on the engine "cpu", and the counters on "sim", whose cycles are estimates."""

    engine: str
    isa: str | None = None
    runs: int
    external_traffic_bytes: int | None = None
    scratchpad_peak_bytes: int | None = None
    tiles: int | None = None
    cycles: int | None = None
    dma_cycles: int | None = None
    compute_cycles: int | None = None


@dataclass(frozen=True, kw_only=True)
class TensorError:
    """How far a tensor is from the source's, in real units. A layer also has the SQNR of the error that it adds."""

    name: str
    op: str
    sqnr_db: float
    max_error: float
    added_sqnr_db: float | None = None


@dataclass(frozen=True, kw_only=True)
class Scores:
    """One measure, of the source model and of the program."""

    source: float
    program: float


@dataclass(frozen=True, kw_only=True, repr=False)
class VerifyReport(PageReport):
    """From `verify`. `ranking` names the layers that add error, the one that adds most first."""

    samples: int
    outputs: tuple[TensorError, ...]
    layers: tuple[TensorError, ...]
    ranking: tuple[str, ...]
    top1: Scores | None = None
    metric: Scores | None = None


@dataclass(frozen=True, kw_only=True)
class SelfTestDifference:
    """A layer or an output whose checksum on the board is wrong. `unread_before` counts lost lines before it."""

    sample: int
    is_output: bool
    name: str
    op: str
    unread_before: int


@dataclass(frozen=True, kw_only=True, repr=False)
class SelfTestReport(Report):
    """From `verify_log`. The self-test passed if `first_difference` is None."""

    samples: int
    checked_layers: int
    ticks: tuple[int, ...]
    first_difference: SelfTestDifference | None
    has_unfinished_repeat: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class BenchReport(Report):
    """From `bench`. Times include the conversions at the edges."""

    isa: str
    threads: int
    runs: int
    min_seconds: float
    median_seconds: float


@dataclass(frozen=True, kw_only=True)
class OpCounts:
    """How many nodes have each op, and the size of the constants."""

    ops: dict[str, int]
    constant_bytes: int


@dataclass(frozen=True, kw_only=True, repr=False)
class OptimizeReport(Report):
    """From `optimize`."""

    before: OpCounts
    after: OpCounts
    precision: Precision | None = None


@dataclass(frozen=True, kw_only=True)
class Port:
    """An input or an output, with its type as text, such as "f32[N,3]"."""

    name: str
    type: str


@dataclass(frozen=True, kw_only=True, repr=False)
class InspectReport(Report):
    """From `inspect`. Only a program has a target and the figures after it."""

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    ops: dict[str, int]
    constant_bytes: int
    target: str | None = None
    macs: int | None = None
    tiles: int | None = None
    scratchpad_bytes: int | None = None
    scratchpad_peak_bytes: int | None = None
    external_arena_bytes: int | None = None
    external_traffic_bytes: int | None = None
    compulsory_traffic_bytes: int | None = None
