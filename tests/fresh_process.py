"""Runs a function of a test module in a new interpreter, where it may crash, fork or choose its own back end."""

import json
import os
import runpy
import subprocess
import sys

PATIENCE = 300  # seconds; only a hang takes this long


def start(function, *args, **environment):
    """Native code is the default. Arguments and the result travel as JSON."""
    settings = {"RUSHLIGHT_BACKEND": "native"} | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, "-X", "faulthandler", __file__, function.__code__.co_filename, function.__name__]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*command, json.dumps(args)], env=os.environ | settings, **pipes)


def result(process):
    try:
        output, errors = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    assert process.returncode == 0, f"exit status {process.returncode}\n{output[-500:]}\n{errors[-4000:]}"
    return json.loads(output.splitlines()[-1])


def run(function, *args, **environment):
    return result(start(function, *args, **environment))


if __name__ == "__main__":
    path, name, arguments = sys.argv[1:]
    print(json.dumps(runpy.run_path(path)[name](*json.loads(arguments))))
