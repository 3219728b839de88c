"""The example scripts run unedited, and a few steps already move their figures the right way."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "examples" / "scripts"

# The data that each reads, and the range of one of its figures after --quick.
SCRIPTS = {
    "image_classifier": ("cifar10", "train_loss", 1.5, 2.45),
    "vae": ("mnist", "test_nats", 200, 300),  # 543 untrained
    "dcgan": ("mnist", "generator_loss", 0.1, 3),
    "word_language_model": ("tinyshakespeare", "perplexity", 100, 400),  # 2,000 untrained
    "time_series": (None, "test_rmse", 0.3, 0.85),  # about 1 untrained
    "policy_gradient": (None, "episodes", 2, 25),
    "graph_network": ("cora", "validation_accuracy", 0.05, 0.85),
    "physics_informed": (None, "loss", 0, 0.25),  # the initial condition alone costs 0.25 when u is zero
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_quick_run(name, tmp_path, request):
    data, figure, low, high = SCRIPTS[name]
    command = [sys.executable, "-m", "rushlight.cli", "run", FOLDER / f"{name}.py", "--quick", "--out", tmp_path]
    if data:
        folder = request.getfixturevalue("data_folder")
        if not (folder / data).is_dir():
            pytest.skip(f"needs {data} under RUSHLIGHT_DATA")
        command += ["--data", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert low < json.loads(done.stdout.splitlines()[-1])[figure] < high
    assert list(tmp_path.glob("*.pt"))
