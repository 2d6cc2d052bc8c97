import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions

import pytest
from harness import ROOT, Run
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from gate.runtime.extras import PACKAGES

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DECLARED = [
    Requirement(line)
    for lines in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    for line in lines
]
CAPTURE = {"capture_output": True, "text": True}
WITHOUT = """
import sys
sys.path.insert(0, "site")
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split(",")))
from gate.commands import main
assert "site" in main.__file__.split("/")
sys.exit(main.main())
"""


@pytest.mark.install
@pytest.mark.models
def test_the_wheel_needs_only_the_extras_that_a_gate_uses(repo, monkeypatch):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", repo.root]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(repo.root.glob("*.whl"))).extractall("site")

    def check(*absent):
        words = [",".join(absent), "check", "--outputs", "out.jsonl", "--markdown", "r.md"]
        done = subprocess.run(
            [sys.executable, "-c", WITHOUT, *words], capture_output=True, text=True
        )
        return Run(done.returncode, done.stdout + done.stderr)

    extra = ("sentence_transformers", "torch", "transformers", "tokenizers", "huggingface_hub")
    repo.simple(baseline=0.9, wrong=[0])
    check(*extra, "numpy", "httpx", "stamina").expect(0)
    assert "✅" in repo.read("r.md")
    repo.simple(baseline=0.9, wrong=[0], grader="embedding")
    check("sentence_transformers", "torch", "transformers", "onnx").expect(0)
    monkeypatch.setenv("FIELDGATE_CACHE", "off")
    check(*extra, "onnxruntime").expect(2, "`compiled` extra")


def imported_packages():
    """The top-level names that any module of the gate imports, at any depth of its code."""
    names = set()
    for path in (ROOT / "gate").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def test_every_imported_package_is_declared():
    declared = {requirement.name for requirement in DECLARED}
    providers = packages_distributions()
    undeclared = {
        name
        for name in imported_packages() - sys.stdlib_module_names - {"gate"}
        if declared.isdisjoint(map(canonicalize_name, providers.get(name, [])))
    }
    assert not undeclared


def test_no_dependency_admits_an_untried_major_release():
    capped = {each.name for each in DECLARED if "<" in str(each.specifier)}
    numbered_by_calendar = {"certifi", "pyarrow", "regex", "stamina"}
    chosen_by_another = {"fieldgate", "pydantic-core"}
    assert {each.name for each in DECLARED} - capped == numbered_by_calendar | chosen_by_another


def test_the_pins_lie_within_the_declared_ranges():
    text = "".join(path.read_text() for path in (ROOT / "requirements").glob("*.txt"))
    pins = re.findall(r"(?m)^([\w-]+)==(\S+)", text)
    ranges = {each.name: each.specifier for each in DECLARED if not each.marker}
    assert not [(name, pin) for name, pin in pins if name in ranges and pin not in ranges[name]]


def test_the_action_matches_githubs_schema():
    command = ["-m", "check_jsonschema", "--builtin-schema", "vendor.github-actions", "action.yml"]
    assert subprocess.run([sys.executable, *command], cwd=ROOT).returncode == 0


def test_the_light_pins_are_the_tested_ones_and_hold_no_torch():
    light, tested = (
        set(re.findall(r"(?m)^[\w-]+==\S+", (ROOT / f"requirements/{name}.txt").read_text()))
        for name in ("light", "dev")
    )
    light = {pin.replace("phonenumberslite", "phonenumbers") for pin in light}
    assert {pin.partition("=")[0] for pin in light - tested} == {"pip"}
    names = {pin.partition("=")[0] for pin in light}
    assert not names & {"torch", "transformers", "pyarrow"}
    declared = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["compiled"]
    assert {Requirement(line).name for line in declared} <= names


def test_extras_on_demand_are_the_declared_ones():
    for extra, packages in PACKAGES.items():
        declared = {Requirement(line).name for line in PROJECT["optional-dependencies"][extra]}
        assert declared - {"fieldgate"} == set(packages)


@pytest.mark.install
@pytest.mark.parametrize(
    ("target", "said"), [("test", "no build for Intel Macs"), ("demo", "Python 3.11 to 3.14")]
)
def test_make_explains_a_failed_install(tmp_path, program, target, said):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "requirements", tmp_path / "requirements")
    command = [program("make"), target, f"PYTHON={sys.executable}"]
    done = subprocess.run(command, cwd=tmp_path, env=only_from(tmp_path), **CAPTURE)
    assert done.returncode and said in done.stderr
    assert not list((tmp_path / ".venv").glob(".[lr]*"))


def only_from(folder):
    """An environment in which pip sees the wheels in `folder` and no others."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    pip = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(folder)}
    return kept | pip


def write_wheel(folder, name, version):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"print('{name} {version}')")
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.mark.install
def test_an_extra_is_installed_once_as_pinned_and_only_in_the_gates_own_environment(tmp_path):
    builder = venv.EnvBuilder(with_pip=True)
    builder.create(tmp_path / "own")
    python = builder.ensure_directories(tmp_path / "own").env_exe
    (tmp_path / "torch.txt").write_text("torch==1\n")
    pinned = ("onnx", "pyarrow", "sentence-transformers", "transformers")
    (tmp_path / "dev.txt").write_text("".join(f"{name}==1\n" for name in pinned))
    for name in ("torch", "onnx", "sentence_transformers", "transformers"):
        for version in (1, 2):
            write_wheel(tmp_path, name, version)

    def use(extra, modules, **variables):
        code = f"from gate.runtime.extras import *; install_extra('{extra}'); import {modules}"
        environment = only_from(tmp_path) | {"PIP_TARGET": str(tmp_path / "job")} | variables
        return subprocess.run([python, "-c", code], cwd=ROOT, env=environment, **CAPTURE)

    assert "No module named 'torch'" in use("semantic", "torch").stderr
    own = {"FIELDGATE_REQUIREMENTS": str(tmp_path)}
    first, second = (use("semantic", "torch, onnx", **own) for _ in range(2))
    assert first.stdout == second.stdout == "torch 1\nonnx 1\n"
    assert "Installing Fieldgate's `semantic` extra" in first.stderr
    assert not second.stderr
    failed = use("parquet", "pyarrow", **own).stderr
    assert re.search(r"GateError: cannot install Fieldgate's `parquet` extra \(.*pyarrow", failed)
