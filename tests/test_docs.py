import json
import re
from pathlib import Path

import pytest

import scpotency as scp

ROOT = Path(__file__).parents[1]
PUBLIC = {
    f"{module}.{name}": getattr(getattr(scp, module), name)
    for module in set(scp.__all__) - {"read"}
    for name in getattr(scp, module).__all__
} | {"read": scp.read}


def test_the_api_page_lists_each_public_function_once():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^   (\w+(?:\.\w+)?)$", page, flags=re.MULTILINE)) == sorted(PUBLIC)


def test_no_docstring_keeps_a_placeholder():
    assert [name for name, function in PUBLIC.items() if re.search(r"^\s*\{\w+\}$", function.__doc__, re.M)] == []


def test_each_public_function_has_an_example_that_calls_it():
    assert [name for name, function in PUBLIC.items() if f"{name}(" not in function.__doc__.split("Examples")[-1]] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("tutorials/*.ipynb")), ids=lambda path: path.stem)
def test_a_tutorial_is_stored_with_figures_and_without_noise(path):
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert "error" not in {output["output_type"] for output in outputs}
    printed = "".join(line for output in outputs for line in output.get("text", []))
    assert not re.search(r"Warning|site-packages|%\|", printed)  # Warnings, machine paths, progress bars.
    assert path.stat().st_size < 1_000_000
