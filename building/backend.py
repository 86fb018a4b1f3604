"""setuptools' PEP 517 backend, which asks for torch only if the user has none.

Listing torch in build-system.requires would compile against the newest release instead of theirs.
"""

import os
import sys
from typing import Any

from setuptools.build_meta import *  # noqa: F403

from building.toolchain import SUPPORTED_TORCH, find_torch

_HIDDEN = f"""\
torchrand is compiled against your own torch, which this installer hides from the build. With uv:

    uv pip install '{SUPPORTED_TORCH}' 'setuptools>=70.1' ninja
    uv pip install --no-build-isolation-package torchrand .

In a uv project, add those three packages first, and then put this in pyproject.toml:

    [tool.uv]
    no-build-isolation-package = ["torchrand"]

Other tools call the option --no-build-isolation or --no-isolation. pip needs none."""


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    if find_torch():
        return []
    # Only pip builds with the user's own interpreter, where finding no torch means there is none.
    if "pip-build-env" not in os.environ.get("PYTHONPATH", ""):
        sys.exit(_HIDDEN)
    return [SUPPORTED_TORCH]


get_requires_for_build_editable = get_requires_for_build_wheel
