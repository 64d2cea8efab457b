"""Building CRDs for tests, and running and checking the code that is generated from them."""

import contextlib
import subprocess
import sys
import types
from pathlib import Path

from trimtab.tools.codegen.builder import build_module
from trimtab.tools.codegen.crds import kinds_in_crds
from trimtab.tools.codegen.render import render

ROOT = Path(__file__).parents[3]
GADGETS = Path(__file__).with_name("gadgets.yaml")
STRING = {"type": "string"}


def obj(properties, **more):
    return {"type": "object", "properties": properties, **more}


def crd(root, *, kind="Widget", plural="widgets", group="example.com"):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [version],
        },
    }


def source_for(*crds):
    return render(build_module(kinds_in_crds(crds, "test.yaml"), {}), "Models.")


@contextlib.contextmanager
def imported(source):
    module = sys.modules["generated_models"] = types.ModuleType("generated_models")
    try:
        exec(compile(source, "generated_models.py", "exec"), vars(module))
        yield module
    finally:
        del sys.modules["generated_models"]


def assert_tool_passes(*arguments, source=None):
    """Run ruff or mypy under the project's own settings."""
    command = [sys.executable, "-m", *map(str, arguments)]
    result = subprocess.run(command, cwd=ROOT, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
