import re

import pytest
from helpers import ROOT, torchrun

SECTIONS = (ROOT / "docs/recipes.md").read_text().split("\n## ")
RECIPES = {
    section.partition("\n")[0]: "\n".join(re.findall(r"```python\n(.*?)```", section, re.S))
    for section in SECTIONS
    if "```python" in section
}


@pytest.mark.parametrize("name", RECIPES)
def test_the_recipe_runs(name, tmp_path, monkeypatch):
    assert "assert " in RECIPES[name]
    monkeypatch.chdir(tmp_path)
    if "init_process_group" in RECIPES[name]:
        script = tmp_path / "recipe.py"
        script.write_text(RECIPES[name] + "import helpers\nhelpers.leave_process_group()")
        assert torchrun(2, script).count("passed") == 2
    else:
        exec(RECIPES[name], {"__name__": "recipe"})
