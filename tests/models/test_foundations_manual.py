import re
from pathlib import Path

import rushlight
from rushlight import models


def test_the_manual_runs():
    manual = (Path(__file__).parents[2] / "docs" / "foundations.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_lenet5_has_the_papers_maps():
    x, shapes = rushlight.zeros(1, 1, 28, 28), []
    for layer in (network := models.lenet5()):
        shapes.append(tuple((x := layer(x)).shape[1:]))
    assert list(dict.fromkeys(shapes)) == [
        (6, 28, 28),
        (6, 14, 14),
        (16, 10, 10),
        (16, 5, 5),
        (400,),
        (120,),
        (84,),
        (10,),
    ]
    assert sum(p.numel() for p in network.parameters()) == 61_706
