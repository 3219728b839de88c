"""Export to ONNX, from the same graph that the compiler is given."""

from importlib.util import find_spec as _find_spec

if _find_spec("onnx") is None:
    raise ModuleNotFoundError("export needs the onnx package: pip install onnx", name="onnx")

from .builder import ExportError
from .exporting import export
from .strings import Categories

__all__ = ["Categories", "ExportError", "export"]
