import re
from pathlib import Path

import scpotency as scp

PUBLIC = {
    f"{module}.{name}": getattr(getattr(scp, module), name)
    for module in scp.__all__
    for name in getattr(scp, module).__all__
}


def test_the_api_page_lists_each_public_function_once():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^   (\w+\.\w+)$", page, flags=re.MULTILINE)) == sorted(PUBLIC)


def test_each_public_function_has_an_example_that_calls_it():
    assert [name for name, function in PUBLIC.items() if f"{name}(" not in function.__doc__.split("Examples")[-1]] == []
