"""The version number that our pickled state carries."""

from __future__ import annotations

from typing import Any

FORMAT_VERSION = 2


class Versioned:
    """Stamps an object's pickle with the format version, and refuses one from a newer release.

    A pickle also names the module of every class in it, so those module paths are part of the format.
    What version 2 added has class-level defaults, under which state of version 1 behaves as it did.
    """

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = dict(state)
        version = attributes.pop("format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was saved in format version {version}, and this release of "
                f"autogluon-fastdad reads up to version {FORMAT_VERSION}. Upgrade autogluon-fastdad."
            )
        self.__dict__.update(attributes)
