"""Loads the native library, which registers `torch.ops.torchrand`."""

import importlib
import json
from pathlib import Path
from typing import Any

import torch

_FOLDER = Path(__file__).parent
_REBUILD = "run `pip install --force-reinstall --no-deps .` in torchrand's source folder"


def library_path() -> str:
    """The shared library that a C++ program must load before a TorchScript archive."""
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
    return record


BUILD = _read_build_record()
torch.ops.load_library(library_path())
_direct_call = importlib.import_module("torchrand._direct_call")

# Compilers would otherwise drop an unused draw, and later draws would differ from eager's.
torch.fx.node.has_side_effect(torch.ops.torchrand._draw_key.default)


def load_op(name: str) -> Any:
    """`torch.ops.torchrand.<name>`, with our faster argument parser in front of torch's."""
    packet = getattr(torch.ops.torchrand, name)
    qualified_name = f"torchrand::{name}"
    for entry in (packet.default, packet):
        entry._op = _direct_call.make_caller(qualified_name, entry._op)
    torch.jit._builtins._register_builtin(packet._op, qualified_name)
    return packet
