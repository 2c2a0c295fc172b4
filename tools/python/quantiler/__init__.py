"""Turns a trained model into an integer-only, tiled program, with evidence that it computes the same thing.

    program = quantiler.compile("model.onnx", calibration_images)
    print(quantiler.verify("model.onnx", program, test_images))
    quantiler.export(program, "model.c")

The names in `__all__`, here and in the modules without an underscore, keep working in later releases.
"""

import importlib as _importlib
import typing as _typing

# The rest loads on first use, so that the `quantiler` command does not wait for NumPy.
if _typing.TYPE_CHECKING:
    from ._api import *  # noqa: F403

    __all__: list[str]
    __version__: str
else:

    def __getattr__(name: str) -> object:
        # Private modules ask for each other here while they load.
        if not name.startswith("_") or name in ("__all__", "__version__"):
            api = _importlib.import_module("._api", __name__)
            globals().update({each: getattr(api, each) for each in [*api.__all__, "__all__", "__version__"]})
        if name not in globals():
            advice = "; import quantiler.dask first" if name == "dask" else ""
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}{advice}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
