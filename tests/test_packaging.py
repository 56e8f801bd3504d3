import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def pins(name):
    lines = (line.partition("#")[0].strip() for line in (ROOT / name).read_text().splitlines())
    return [line for line in lines if line]


def test_the_wheel_holds_every_source_and_data_file(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert "db/migrations/0001_key_check.sql" in packed
    assert packed == {
        str(path.relative_to(ROOT))
        for package in ("bot", "cogs", "db")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.mark.parametrize(
    ("file", "wanted"),
    [
        ("requirements.txt", PROJECT["dependencies"]),
        ("requirements-dev.txt", PROJECT["optional-dependencies"]["dev"]),
    ],
)
def test_every_dependency_is_pinned_without_an_address(file, wanted):
    assert "://" not in (ROOT / file).read_text()
    pinned = dict(re.match(r"([\w.-]+)==(\S+)", line).groups() for line in pins(file))
    for requirement in map(Requirement, wanted):
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier


def test_the_tests_run_on_the_versions_that_users_get():
    assert set(pins("requirements.txt")) <= set(pins("requirements-dev.txt"))


def test_the_run_script_says_when_there_is_no_suitable_python(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for tool in ("dirname", "readlink"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    result = subprocess.run([tmp_path / "scripts/run"], env={"PATH": str(tmp_path)}, capture_output=True)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"needs Python 3.11 to 3.14" in result.stderr
