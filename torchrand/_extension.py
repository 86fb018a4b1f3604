"""Loads the native library, which registers `torch.ops.torchrand`."""

import functools
import importlib
import json
import os
import warnings
from pathlib import Path
from typing import Any

import torch

from torchrand import _compat

_FOLDER = Path(__file__).parent
_REBUILD = (
    "run `pip install --force-reinstall --no-deps .` in torchrand's source folder (with uv, add "
    "`--no-cache --no-build-isolation`)"
)


def library_path() -> str:
    """The shared library that a C++ program must load before a package or an archive.

    Returns:
        Its path.

    >>> torchrand.library_path().endswith("libtorchrand.so")
    True
    """
    return str(_FOLDER / "libtorchrand.so")


def _read_build_record() -> dict[str, Any]:
    """Checks the torch that we were compiled against, since another gives `undefined symbol`."""
    path = _FOLDER / "_build.json"
    if not path.exists():
        raise ImportError(
            f"{_FOLDER} is a source folder with no compiled library. Run `make build` beside it, "
            "or start Python in another folder to use an installed torchrand."
        )
    record = json.loads(path.read_text())
    same_release = record["torch"].split(".")[:2] == torch.__version__.split(".")[:2]
    running_cuda = (torch.version.cuda or "").split(".")[0]
    if not same_release or record["cuda_major"] not in (None, running_cuda):
        raise ImportError(
            f"torchrand was built for torch {record['torch']}, but torch {torch.__version__} is "
            f"installed. To rebuild it, {_REBUILD}."
        )
    if record["warning"]:
        warnings.warn(record["warning"], stacklevel=2)
    return record


def _accelerate_ops() -> None:
    """Puts our faster argument parser in front of torch's, on our own ops."""
    for name in _compat.op_names("torchrand"):
        op = getattr(native, name)
        schema = _compat.schema_of(op)
        if all(str(result.type) == "Tensor" for result in schema.returns):
            _compat.replace_parser(op, functools.partial(bindings.accelerate_op, schema.name))


BUILD = _read_build_record()
torch.ops.load_library(library_path())
native: Any = torch.ops.torchrand
bindings: Any = importlib.import_module("torchrand._bindings")
bindings.set_backward_caller_hook(_compat.backward_caller)
ACCELERATES = os.environ.get("TORCHRAND_FAST_CALLS") != "0"
if ACCELERATES:
    _accelerate_ops()
