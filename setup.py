"""Compiles the native code with ninja; see building/."""

import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

from building import kernels, library
from building.toolchain import SUPPORTED_TORCH, find_torch


class BuildNative(build_ext):
    def run(self) -> None:
        torch = find_torch()
        if torch is None:
            raise SystemExit(f"Install '{SUPPORTED_TORCH}' first, or build with pip's isolation.")
        if warning := torch.warning:
            print(warning, file=sys.stderr)
        built = library.build(torch, kernels.native_simd_targets(), self.inplace)
        package = Path("torchrand") if self.inplace else Path(self.build_lib, "torchrand")
        package.mkdir(parents=True, exist_ok=True)
        for name in library.PRODUCTS:
            # Writing into a library that another process has loaded would crash that process.
            (package / name).unlink(missing_ok=True)
            shutil.copy(built / name, package)


setup(
    ext_modules=[Extension("torchrand._bindings", sources=[])],
    cmdclass={"build_ext": BuildNative},
)
