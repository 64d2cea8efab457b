"""Finds reconcilers, webhooks and conversions: by entry point, file or module. Only what is asked for is imported."""

import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeGuard

from trimtab.controller.reconciler import Reconciler
from trimtab.controller.webhooks.hooks import HookClass, Hooks, is_complete_hook_class
from trimtab.kubeapi.errors import ConfigError

GROUP = "trimtab.reconcilers"


class Plugin(NamedTuple):
    name: str
    reconcilers: tuple[type[Reconciler[Any]], ...]
    folder: Path  # where its code is
    hooks: tuple[HookClass, ...] = ()

    @property
    def examples(self) -> Path | None:
        return folder if (folder := self.folder / "examples").is_dir() else None


def installed_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def load_plugins(sources: Sequence[str] = (), names: Sequence[str] = ()) -> list[Plugin]:
    """The files and modules, and the named plug-ins; with neither, every installed one.

    A name can also pick one reconciler of the files and modules, which leaves their others out.
    """
    plugins = [_plugin(source, _import(source)) for source in sources]
    local = {cls.name for plugin in plugins for cls in plugin.reconcilers}
    if picked := local.intersection(names):
        plugins = [p._replace(reconcilers=tuple(cls for cls in p.reconcilers if cls.name in picked)) for p in plugins]
    installed = entry_points(group=GROUP)
    for name in dict.fromkeys(names if sources or names else installed_names()):
        if name in installed.names and name not in picked:
            plugins.append(_plugin(name, installed[name].load()))
        elif name not in picked:
            raise ConfigError(
                f"there is no reconciler {name}. Choose from: {', '.join(sorted(local | installed.names))}"
            )
    return plugins


def reconcilers_of(plugins: Sequence[Plugin]) -> list[type[Reconciler[Any]]]:
    return list(dict.fromkeys(cls for plugin in plugins for cls in plugin.reconcilers))


def hooks_of(plugins: Sequence[Plugin]) -> Hooks:
    return Hooks(dict.fromkeys(cls for plugin in plugins for cls in plugin.hooks))


def _plugin(name: str, found: object) -> Plugin:
    is_module = isinstance(found, ModuleType)
    values = vars(found).values() if is_module else found if isinstance(found, list | tuple) else [found]
    classes = list(dict.fromkeys(value for value in values if _is_reconciler(value) or is_complete_hook_class(value)))
    if is_module:  # a class that is imported only to be derived from is not meant to run
        classes = [cls for cls in classes if not any(other is not cls and issubclass(other, cls) for other in classes)]
    if not classes:
        raise ConfigError(
            f"{name} has no reconciler: define a subclass of Reconciler[YourKind] with a reconcile method, "
            "or of Webhook[YourKind]"
        )
    home = found if isinstance(found, ModuleType) else sys.modules[classes[0].__module__]
    reconcilers, hooks = filter(_is_reconciler, classes), filter(is_complete_hook_class, classes)
    return Plugin(name, tuple(reconcilers), Path(home.__file__ or ".").parent, tuple(hooks))


def _is_reconciler(value: object) -> TypeGuard[type[Reconciler[Any]]]:
    return inspect.isclass(value) and issubclass(value, Reconciler) and not inspect.isabstract(value)


def _import(source: str) -> ModuleType:
    if source.endswith(".py") or os.sep in source:
        return _import_file(Path(source))
    if not all(part.isidentifier() for part in source.split(".")):
        cure = f"--reconciler {source}" if source in installed_names() else "a .py file or a module"
        raise ConfigError(f"{source} is neither a Python file nor a module's name: pass {cure}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        return importlib.import_module(source)
    except ModuleNotFoundError as error:
        if not f"{source}.".startswith(f"{error.name}."):
            raise  # the author's own import
        raise ConfigError(f"there is no module {source}: install it, or pass the path of its .py file") from None


def _import_file(path: Path) -> ModuleType:
    file = path / "__init__.py" if path.is_dir() else path
    if not file.is_file() or file.suffix != ".py":
        raise ConfigError(f"{path} is not a Python file or package: check the path")
    file = file.resolve()
    root, parts = file.parent, [] if file.stem == "__init__" else [file.stem]
    while (root / "__init__.py").exists():
        root, parts = root.parent, [root.name, *parts]
    # Last, so that an author's `metrics.py` or `random.py` can import its neighbours but hides no library.
    if str(root) not in sys.path:
        sys.path.append(str(root))
    importable = all(part.isidentifier() for part in parts) and parts[0] != "__main__"
    spec = importlib.util.find_spec(parts[0]) if importable else None
    if spec and spec.origin and Path(spec.origin).resolve() in (file, root / parts[0] / "__init__.py"):
        return importlib.import_module(".".join(parts))
    return _import_under_own_name(file)


def _import_under_own_name(file: Path) -> ModuleType:
    name = "trimtab_plugin_" + re.sub(r"\W", "_", str(file.with_suffix("")))
    if name not in sys.modules:
        loader = SourceFileLoader(name, str(file))
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        loader.exec_module(module)
    return sys.modules[name]
