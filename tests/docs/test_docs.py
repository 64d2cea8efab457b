"""The manual's examples type-check and run, its links lead somewhere, and it covers the public API."""

import importlib
import os
import re
import subprocess
import sys

import pytest

from docs import regenerate
from tests.support.processes import ROOT
from trimtab.controller.plugins import installed_names

PAGES = {
    page: page.read_text()
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md")))
}
MANUAL = "\n".join(PAGES.values())
BLOCKS = {
    f"{page.stem.replace('-', '_').lower()}_{number}": code
    for page, text in PAGES.items()
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
}


def python(*args, env=None):
    done = subprocess.run([sys.executable, *map(str, args)], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def snippets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snippets")
    for name, code in BLOCKS.items():
        (folder / f"doc_{name}.py").write_text(code)
    return folder


def test_every_example_passes_mypy_strict(snippets):
    search = os.pathsep.join(map(str, (ROOT / "build/links", snippets)))
    env = os.environ | {"MYPYPATH": search, "MYPY_CACHE_DIR": str(snippets / "cache")}
    report = python("-m", "mypy", "--strict", *sorted(snippets.glob("*.py")), env=env)
    assert f"no issues found in {len(BLOCKS)} source files" in report


def test_every_example_runs(snippets):
    """pytest imports them all, and runs those that hold tests."""
    options = ["-q", "-c", ROOT / "pyproject.toml", "-o", "python_files=doc_*.py", "-p", "no:cacheprovider"]
    expected = len(re.findall(r"def test_", "".join(BLOCKS.values())))
    assert f"{expected} passed" in python("-m", "pytest", *options, snippets)


def test_the_readme_shows_the_example_file():
    assert BLOCKS["readme_0"] == (ROOT / "examples/widget.py").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "package",
    ["controller", "controller.testing", "kubeapi", *(f"reconcilers.{n.replace('-', '_')}" for n in installed_names())],
)
def test_every_public_name_is_documented(package):
    module = importlib.import_module(f"trimtab.{package}")
    assert all(getattr(module, name) for name in module.__all__)
    assert [name for name in module.__all__ if not re.search(rf"\b{name}\b", MANUAL)] == []


@pytest.mark.parametrize("file", regenerate.PAGES)
def test_the_reference_is_current(file):
    """It raises if something public has no docstring."""
    assert regenerate.PAGES[file]() == PAGES[ROOT / "docs" / file], "run `make reference`"


def test_the_readme_leads_to_every_page():
    assert [
        page for page in PAGES if page.parent != ROOT and f"({page.relative_to(ROOT)})" not in PAGES[ROOT / "README.md"]
    ] == []
