"""Saves what this release writes, for test_loading.py. It needs a torch that has TorchScript."""

import io
import zipfile

import torch
from helpers import saved_by
from models import SAVED_MODELS, Policy

import torchrand as tr


def save_without_source_paths(archive, path):
    with (
        zipfile.ZipFile(io.BytesIO(archive.save_to_buffer())) as whole,
        zipfile.ZipFile(path, "w") as kept,
    ):
        for name in whole.namelist():
            if not name.endswith(".debug_pkl"):
                kept.writestr(name, whole.read(name))


if __name__ == "__main__":
    release, x = tr.__version__.rpartition(".")[0], torch.ones(4, 5)
    folder = saved_by(release)
    folder.mkdir(exist_ok=True)
    for model in SAVED_MODELS[release]:
        module, path = model(1), folder / model.__name__
        module(x)
        torch.save(module.state_dict(), f"{path}.state.pt")
        archive = torch.jit.trace(module, x) if model is Policy else torch.jit.script(module)
        save_without_source_paths(archive, f"{path}.script.pt")
        program = torch.export.export(module, (x,))
        for node in program.graph.nodes:
            node.meta.pop("stack_trace", None)  # which holds local paths
        torch.export.save(program, f"{path}.pt2")
