"""Imports from the package `flows`, also in a program that has a `flows` of its own.

That is what users of Prefect often call their module. Ours is then loaded under another name.
"""

import builtins
import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

_OTHER_NAME = "mtflows._flows"
_FOLDER = Path(__file__).resolve().parent.with_name("flows")


def flows_module(name: str) -> ModuleType:
    return importlib.import_module(f"{'flows' if _is_ours() else _OTHER_NAME}.{name}")


def _is_ours() -> bool:
    if loaded := sys.modules.get("flows"):
        origin = getattr(loaded, "__file__", None)
    else:
        origin = getattr(importlib.util.find_spec("flows"), "origin", None)
    return origin is not None and Path(origin).resolve().parent == _FOLDER


def _import(name: str, *arguments: Any, **keywords: Any) -> ModuleType:
    if name.partition(".")[0] == "flows":
        name = _OTHER_NAME + name.removeprefix("flows")
    return builtins.__import__(name, *arguments, **keywords)


class _Loader(SourceFileLoader):
    """In the modules that it loads, `from flows ...` means the other name."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == _OTHER_NAME:
            origin = str(_FOLDER / "__init__.py")
        elif name.startswith(f"{_OTHER_NAME}.") and (found := PathFinder.find_spec(name, path)):
            origin = str(found.origin)
        else:
            return None
        return importlib.util.spec_from_file_location(name, origin, loader=_Loader(name, origin))


sys.meta_path.insert(0, _Finder)
