"""Every public name says what it takes and gives, with an example that runs."""

import doctest
import inspect

import pytest
import torch

import torchrand


def public(owner, prefix):
    for name in owner.__all__:
        value = getattr(owner, name)
        if inspect.ismodule(value):
            yield from public(value, f"{prefix}{name}.")
        else:
            yield pytest.param(value, id=prefix + name)


@pytest.mark.parametrize("value", list(public(torchrand, "")))
def test_the_docstring_names_each_argument_and_its_example_holds(value):
    text = inspect.getdoc(value)
    assert not [name for name in inspect.signature(value).parameters if name not in text]
    finder, runner = doctest.DocTestFinder(), doctest.DocTestRunner()
    for test in finder.find(value, globs={"torch": torch, "torchrand": torchrand}):
        runner.run(test)
    assert ">>>" in text and runner.tries > 0 and runner.failures == 0
