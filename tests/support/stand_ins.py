"""Stand-ins for the actions that the host action uses. act starts them, with the action's name."""

import glob
import os
import pickle
import re
import sys
from pathlib import Path

INPUTS = {
    "setup-python": ("python-version", "update-environment"),
    "restore": ("path", "key", "restore-keys"),
    "save": ("path", "key"),
    "upload-artifact": ("name", "path", "overwrite", "archive"),
}


def load(folder):
    return pickle.loads(Path(folder, "state").read_bytes())


def save(folder, state):
    Path(folder, "state").write_bytes(pickle.dumps(state))


def files_in(patterns):
    found = [Path(name) for each in patterns.splitlines() for name in glob.glob(each)]
    below = [file for each in found for file in (each, *each.rglob("*")) if file.is_file()]
    return {file: file.read_bytes() for file in below}


def setup_python(state, python_version, update_environment):
    assert update_environment == "false"
    return f"python-path={state['python']}\n"


def restore_cache(state, path, key, restore_keys):
    for prefix in (key, *restore_keys.splitlines()):
        for (saved_key, saved_path), files in reversed(state["caches"].items()):
            if saved_key.startswith(prefix) and saved_path == path:
                for file, content in files.items():
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(content)
                return ""
    return ""


def save_cache(state, path, key):
    assert (key, path) not in state["caches"]
    assert "," not in key
    state["caches"][key, path] = files_in(path)
    assert state["caches"][key, path]
    return ""


def upload_artifact(state, name, path, overwrite, archive):
    files = {file.name: content for file, content in files_in(path).items()}
    assert not re.search(r'[":<>|*?\\/\r\n]', name)
    assert archive != "false" or list(files) == [name]
    state["artifacts"][name] = files
    number = list(state["artifacts"]).index(name)
    return f"artifact-url=https://github.com/acme/shop/actions/runs/1/artifacts/{number}\n"


def play(name):
    state = load(os.environ["STAND_INS"])
    if name in state["broken"]:
        sys.exit(f"{name} failed")
    action = {
        "setup-python": setup_python,
        "restore": restore_cache,
        "save": save_cache,
        "upload-artifact": upload_artifact,
    }[name]
    outputs = action(state, *(os.environ.get(f"INPUT_{each.upper()}") for each in INPUTS[name]))
    save(os.environ["STAND_INS"], state)
    Path(os.environ["GITHUB_OUTPUT"]).write_text(outputs)


if __name__ == "__main__":
    play(sys.argv[1])
