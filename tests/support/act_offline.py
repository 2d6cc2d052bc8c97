"""Starts act beside the stand-in for GitHub's API, and only where loopback is the whole network."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path


def run_act(options):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    assert [link["ifname"] for link in links if link] == ["lo"], "act must not have a network"
    file = Path(os.environ["STAND_INS"], "github")
    with pickle.loads(file.read_bytes()) as github:
        variables = [f"--env={name}={value}" for name, value in github.environment().items()]
        status = subprocess.run(["act", *options, *variables]).returncode
    file.write_bytes(pickle.dumps({"comments": github.comments, "requests": github.requests}))
    return status


if __name__ == "__main__":
    sys.exit(run_act(sys.argv[1:]))
