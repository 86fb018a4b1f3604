"""Takes a plain eager call straight to its op, since a small draw costs less than its wrapper."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from torch.compiler import is_dynamo_compiling

from torchrand._compat import LOADED_MARK, may_be_tracing
from torchrand._extension import ACCELERATES, bindings
from torchrand._script import scripted_as

Wrapper = TypeVar("Wrapper", bound=Callable[..., Any])


def accelerated(wrapper: Wrapper) -> Wrapper:
    """For a function whose name, parameters and defaults are those of its op."""
    if not ACCELERATES:
        return wrapper
    quick = bindings.accelerate_wrapper(f"torchrand::{wrapper.__name__}", wrapper, LOADED_MARK)

    def call(*args: Any, **kwargs: Any) -> Any:
        if is_dynamo_compiling() or may_be_tracing():
            return wrapper(*args, **kwargs)
        return quick(args, kwargs)

    # The compiler limits how often it compiles one code object, so each function needs its own.
    call.__code__ = call.__code__.replace(co_name=wrapper.__name__)
    return cast(Wrapper, scripted_as(wrapper)(functools.wraps(wrapper)(call)))
