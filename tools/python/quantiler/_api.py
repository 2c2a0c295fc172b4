"""The names that the package offers."""

import quantiler.reports as reports

from . import _native
from ._affine import TensorAffineType, TupleAffineType
from ._arguments import Progress
from ._compile import calibrate, compile, optimize
from ._errors import CheckFailed, Error
from ._export import Exported, export
from ._generate import generate, generate_bytes
from ._inspect import Difference, diff, inspect, listing, scale_history, structural_hash
from ._model import Model, SensorInput, load
from ._program import Program, TensorSpec
from ._run import Outputs, Runner, bench, run
from ._statistics import Statistics
from ._targets import load_target, target_names
from ._verify import verify, verify_log

__version__: str = _native.version

__all__ = [
    "CheckFailed",
    "Difference",
    "Error",
    "Exported",
    "Model",
    "Outputs",
    "Program",
    "Progress",
    "Runner",
    "SensorInput",
    "Statistics",
    "TensorAffineType",
    "TensorSpec",
    "TupleAffineType",
    "bench",
    "calibrate",
    "compile",
    "diff",
    "export",
    "generate",
    "generate_bytes",
    "inspect",
    "listing",
    "load",
    "load_target",
    "optimize",
    "reports",
    "run",
    "scale_history",
    "structural_hash",
    "target_names",
    "verify",
    "verify_log",
]
