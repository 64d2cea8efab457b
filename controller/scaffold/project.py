"""Names and writes a new project. It writes all of its files or none, and never over an existing one."""

import contextlib
import importlib.util
import keyword
import os
import re
import sys
from importlib import resources
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from trimtab.kubeapi.errors import ConfigError

MAX_NAME = 40  # leaves room for the suffixes that the chart adds
_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_PROJECT_FOLDERS = ("build", "dist", "src", "tests", "wheels")

# Each file's template is `templates/KEY.tmpl`.
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "Dockerfile": "Dockerfile",
    "dockerignore": ".dockerignore",
    "values.yaml": "values.yaml",
    "init.py": "src/$package/__init__.py",
    "kinds.py": "src/$package/kinds.py",
    "reconciler.py": "src/$package/reconciler.py",
    "website.yaml": "src/$package/examples/website.yaml",
    "test_website.py": "tests/test_website.py",
}


def create_project(name: str, parent: Path, origin: str) -> list[Path]:
    """`origin` is the URL from which it installs Trimtab. Returns the files."""
    if len(name) > MAX_NAME or not _NAME.fullmatch(name):
        raise ConfigError(
            f"{name[:80]!r} cannot name a project: use up to {MAX_NAME} lower-case letters, digits and single hyphens, "
            "and start with a letter, as in website-operator"
        )
    words = {"name": name.replace("_", "-"), "package": name.replace("-", "_"), "origin": origin}
    templates = resources.files(__package__) / "templates"
    files = {
        parent / name / Template(path).substitute(words): (templates / f"{key}.tmpl").read_text(encoding="utf-8")
        for key, path in _FILES.items()
    }
    if existing := next(filter(os.path.lexists, files), None):
        raise ConfigError(f"{existing} exists, so nothing was written. Choose another name, or move it away")
    if clash := _clash(words["name"], words["package"]):
        raise ConfigError(f"{name} cannot name a project, as it is {clash}. Choose another, such as {name}-operator")
    _write({file: Template(text).substitute(words) for file, text in files.items()})
    return list(files)


def _clash(name: str, package: str) -> str | None:
    if keyword.iskeyword(package):
        return "a Python keyword"
    if package in sys.stdlib_module_names or package == "test":
        return "a module of Python's standard library"
    if name == "trimtab" or name in distribution("trimtab").entry_points.names:
        return "taken by Trimtab"
    if package in _PROJECT_FOLDERS:
        return "one of the project's own folders"
    if (spec := importlib.util.find_spec(package)) and spec.origin:
        return "an installed module"
    return None


def _write(files: dict[Path, str]) -> None:
    with contextlib.ExitStack() as undo:
        try:
            for file, text in files.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                with open(file, "x", encoding="utf-8") as stream:
                    undo.callback(file.unlink)
                    stream.write(text)
        except OSError as error:
            place = error.filename or file
            raise ConfigError(f"cannot create {place}: {error.strerror}. Choose another name or folder") from None
        undo.pop_all()
