"""Lets a helper accept more in Python than TorchScript can compile, at no cost for each call."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def scripted_as(typed: Callable[..., Any]) -> Callable[[Function], Function]:
    """TorchScript compiles `typed` wherever the decorated function is called."""

    def decorate(function: Function) -> Function:
        function.__prepare_scriptable__ = lambda: typed  # type: ignore[attr-defined]
        return function

    return decorate
