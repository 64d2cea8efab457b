"""The workflow, the image's build context and the end-to-end test, as far as they can be checked with no containers."""

import shutil
import subprocess
import tomllib
from fnmatch import fnmatch

import yaml

from tests.support.processes import ROOT
from trimtab.controller.testing.assets import tool_path

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def test_actionlint_accepts_the_workflows():
    workflows = sorted((ROOT / ".github" / "workflows").iterdir())
    assert workflows
    done = subprocess.run([tool_path("actionlint"), *workflows], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_build_context_has_all_that_the_package_is_built_from():
    included = [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]
    folders = PROJECT["tool"]["setuptools"]["package-dir"].values()
    licences = [path.name for path in ROOT.glob("LICENSE*")]
    needed = [*folders, *licences, PROJECT["project"]["readme"], "pyproject.toml", "constraints.txt"]
    assert [name for name in needed if not any(fnmatch(name, pattern) for pattern in included)] == []


def test_the_chart_asks_for_the_image_of_this_version():
    chart = yaml.safe_load((ROOT / "helm" / "trimtab" / "Chart.yaml").read_text())
    assert chart["appVersion"] == PROJECT["project"]["version"]


def test_the_end_to_end_test_names_a_missing_tool_before_it_starts_anything(tmp_path):
    for tool in ("dirname", "mktemp", "rm"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    script = ROOT / "tests" / "e2e" / "run.sh"
    done = subprocess.run([shutil.which("bash"), script], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "make e2e needs docker on the PATH, or a cluster named by E2E_KUBECONFIG\n",
    )
