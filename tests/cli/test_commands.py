"""What all the commands share, and `rushlight run`."""

import subprocess
import sys

import pytest
from table_files import call, process

import rushlight
from rushlight.cli.app import COMMANDS


def test_run_gives_a_script_its_arguments_and_passes_on_its_exit_status(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text("import sys, torch\nprint(type(torch.ones(1)).__module__, sys.argv)\nsys.exit(3)\n")
    result = process("run", "a.py", "--help", "--", "x")
    assert (result.returncode, result.stdout) == (3, "rushlight.tensors.core ['a.py', '--help', '--', 'x']\n")
    assert call("run", "absent.py").stderr == "Error: absent.py does not exist\n"


def test_version_is_the_packages():
    assert call("--version").stdout == f"rushlight {rushlight.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    result = call(command, "--help")
    assert result.exit_code == 0
    assert "Usage" in result.stdout


def test_start_up_imports_no_heavy_library():
    code = "import sys, rushlight.cli, rushlight.pipeline; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "rushlight.pipeline.job" in imported
    heavy = {"charset_normalizer", "duckdb", "jinja2", "llvmlite", "matplotlib", "optuna", "PIL", "rich", "torch"}
    assert not heavy.intersection(imported)
