"""Compiles the native code with ninja; see building/."""

import shutil
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

from building import kernels, library
from building.toolchain import SUPPORTED_TORCH, find_torch

TORCH = find_torch()


class BuildNative(build_ext):
    def run(self) -> None:
        if TORCH is None:
            raise SystemExit(f"Install '{SUPPORTED_TORCH}' first, or build with pip's isolation.")
        built = library.build(TORCH, kernels.native_simd_targets(), self.inplace)
        package = Path("torchrand") if self.inplace else Path(self.build_lib, "torchrand")
        package.mkdir(parents=True, exist_ok=True)
        for name in library.PRODUCTS:
            # Writing into a library that another process has loaded would crash that process.
            (package / name).unlink(missing_ok=True)
            shutil.copy(built / name, package)


setup(
    ext_modules=[Extension("torchrand._direct_call", sources=[])],
    cmdclass={"build_ext": BuildNative},
    # A build loads only in the torch release that it was compiled against.
    install_requires=[f"torch=={TORCH.release}.*" if TORCH else SUPPORTED_TORCH],
)
