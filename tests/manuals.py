"""Runs the Python in a page of docs/."""

import re
from pathlib import Path


def run_manual(name):
    """The names that the page's examples define, run as one script."""
    page, names = (Path(__file__).parents[1] / "docs" / f"{name}.md").read_text(encoding="utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    return names
