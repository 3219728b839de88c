"""Unedited scripts, each in a process of its own, since the aliases last for a process's life."""

import subprocess
import sys
from textwrap import dedent

import pytest

from rushlight.compat import run_script

RUNNER = "import sys; from rushlight.compat import run_script; run_script(sys.argv[1], sys.argv[2:])"


def run(folder, source, *args, before=""):
    script = folder / "script.py"
    script.write_text(dedent(source))
    command = [sys.executable, "-c", before + RUNNER, str(script), *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_every_spelling_of_an_import_gives_rushlight(tmp_path):
    (tmp_path / "neighbour.py").write_text("from torch.nn import Linear")
    done = run(
        tmp_path,
        """
        import sys, torch, torch.nn.functional as F, torchvision.transforms.functional as TF, neighbour
        from safetensors.torch import load_file, save_file
        from torch.autograd import Variable
        from torch.optim.lr_scheduler import StepLR
        from torch.utils.data.sampler import SubsetRandomSampler
        from torchvision import datasets
        import rushlight

        assert torch is rushlight and F is rushlight.nn.functional and neighbour.Linear is rushlight.nn.Linear
        assert TF is rushlight.vision.transforms.functional and datasets is rushlight.vision.datasets
        assert F.__spec__.name == "rushlight.nn.functional"
        assert Variable(torch.ones(2, requires_grad=True) * 2, requires_grad=True).is_leaf
        save_file({"x": torch.ones(2)}, sys.argv[1])
        print(__name__, sys.argv[2:], load_file(sys.argv[1])["x"].tolist())
        sys.exit(3)
        """,
        str(tmp_path / "x.safetensors"),
        "--flag",
    )
    assert (done.stderr, done.stdout, done.returncode) == ("", "__main__ ['--flag'] [1.0, 1.0]\n", 3)


def test_a_spawned_worker_gets_rushlight_too(tmp_path):
    done = run(
        tmp_path,
        """
        from torch.utils.data import DataLoader, Dataset
        import torch

        class Names(Dataset):
            def __len__(self):
                return 1

            def __getitem__(self, index):
                return torch.__name__, torch.ones(1)

        if __name__ == "__main__":
            for names, x in DataLoader(Names(), num_workers=1, multiprocessing_context="spawn"):
                print(names[0], x.tolist())
        """,
    )
    assert (done.stderr, done.stdout) == ("", "rushlight [[1.0]]\n")


def test_a_missing_part_is_named(tmp_path):
    assert "ModuleNotFoundError: Rushlight has no torch.distributed" in run(tmp_path, "import torch.distributed").stderr


def test_it_refuses_to_mix_with_pytorch(tmp_path):
    pretend = "import sys, types; m = sys.modules['torch'] = types.ModuleType('torch'); m.Tensor = object; "
    assert "PyTorch is already imported" in run(tmp_path, "", before=pretend).stderr


def test_a_missing_script_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nothing\.py"):
        run_script(tmp_path / "nothing.py")
