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


def _install_direct_calls() -> None:
    """Puts our faster argument parser in front of torch's, on our own ops.

    An op's hash may follow `_op`, so this has to precede every other use of them.
    """
    make_caller = importlib.import_module("torchrand._direct_call").make_caller
    for name in torch._C._dispatch_get_all_op_names():
        if not name.startswith("torchrand::"):
            continue
        packet = getattr(native, name.removeprefix("torchrand::"))
        if all(str(result.type) == "Tensor" for result in packet.default._schema.returns):
            for entry in (packet.default, packet):
                entry._op = make_caller(name, entry._op)
            torch.jit._builtins._register_builtin(packet._op, name)


BUILD = _read_build_record()
torch.ops.load_library(library_path())
native: Any = torch.ops.torchrand
_install_direct_calls()

# Compilers would otherwise drop an unused draw, and later draws would differ from eager's.
torch.fx.node.has_side_effect(native._draw_key.default)
