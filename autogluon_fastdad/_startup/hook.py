"""Load the ``autogluon.tabular.plugins`` entry points as soon as ``autogluon.tabular`` is imported.

AutoGluon reads no entry points itself. This module runs at every interpreter start, so at its top
it imports only what Python has loaded by then.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

HOST = "autogluon.tabular"
GROUP = "autogluon.tabular.plugins"


def install() -> None:
    """Start watching for the host's import. Safe to call twice."""
    if os.environ.get("AUTOGLUON_FASTDAD_AUTOLOAD") == "0":
        return
    if not any(isinstance(finder, _HostWatcher) for finder in sys.meta_path):
        sys.meta_path.insert(0, _HostWatcher())


def load_plugins() -> None:
    """Call every entry point in the group. One that fails must not break AutoGluon, so it warns."""
    import warnings
    from importlib.metadata import entry_points

    for plugin in entry_points(group=GROUP):
        try:
            plugin.load()()
        except Exception as error:
            warnings.warn(f"AutoGluon plugin {plugin.name!r} failed to load: {error!r}", RuntimeWarning, stacklevel=2)


class _HostWatcher:
    """A finder that lets the others find the host, and loads the plugins once it has run."""

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != HOST:
            return None
        later_finders = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later_finders if hasattr(finder, "find_spec"))
        spec = next((found for found in specs if found is not None), None)
        if spec is None or spec.loader is None:
            return spec
        run_module = spec.loader.exec_module

        def run_then_load_plugins(module: "ModuleType") -> None:
            run_module(module)
            if module.__name__ == HOST:  # some loaders serve many modules
                load_plugins()

        spec.loader.exec_module = run_then_load_plugins  # type: ignore[method-assign]
        return spec
