"""Writes a new project: all of its files or none, and never over an existing one."""

import contextlib
import os
import sys
import tempfile
from importlib import resources
from pathlib import Path
from string import Template

from trimtab.kubeapi.errors import ConfigError
from trimtab.tools.chart.description import describe
from trimtab.tools.chart.files import chart_files
from trimtab.tools.scaffold.words import Scope, clash, words_for

DEFAULT_KIND = "Website"

# Each file's template is `templates/KEY.tmpl`.
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "gitignore": ".gitignore",
    "Dockerfile": "Dockerfile",
    "dockerignore": ".dockerignore",
    "init.py": "src/$package/__init__.py",
    "kinds.py": "src/$package/kinds.py",
    "reconciler.py": "src/$package/reconciler.py",
    "example.yaml": "src/$package/examples/$snake.yaml",
    "test.py": "tests/test_$snake.py",
}


def create_project(
    name: str,
    parent: Path,
    origin: str,
    kind: str = DEFAULT_KIND,
    group: str | None = None,
    scope: Scope = "Namespaced",
) -> list[Path]:
    """`origin` is the URL from which it installs Trimtab. `group` is by default NAME.example.com. Returns the files."""
    words = words_for(name, kind, group, scope) | {"origin": origin}
    if other := clash(words["name"], words["package"]):
        raise ConfigError(f"{name} cannot name a project, as it is {other}. Choose another, such as {name}-operator")
    templates = resources.files(__package__) / "templates"
    texts = {
        Template(path).substitute(words): Template((templates / f"{key}.tmpl").read_text("utf-8")).substitute(words)
        for key, path in _FILES.items()
    }
    texts |= {f"chart/{path}": text for path, text in _chart(words["name"], words["package"], texts).items()}
    files = {parent / name / path: text for path, text in texts.items()}
    if existing := next(filter(os.path.lexists, files), None):
        raise ConfigError(f"{existing} exists, so nothing was written. Choose another name, or move it away")
    _write(files)
    return list(files)


def _chart(name: str, package: str, texts: dict[str, str]) -> dict[str, str]:
    """What `trimtab manifests chart` makes of the project, imported from a scratch folder and then forgotten."""
    with tempfile.TemporaryDirectory() as scratch:
        _write({Path(scratch, path): text for path, text in texts.items()})
        search_path = list(sys.path)
        sys.path.insert(0, str(Path(scratch, "src")))
        try:
            return chart_files(name, describe([package], []), image=f"registry.example.com/{name}")
        finally:
            sys.path[:] = search_path
            for module in [module for module in sys.modules if module.partition(".")[0] == package]:
                del sys.modules[module]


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
