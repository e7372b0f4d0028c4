"""The version number that our pickled state carries."""

from __future__ import annotations

from typing import Any

FORMAT_VERSION = 5


class Versioned:
    """Stamps an object's pickle with the format version, and refuses one from a newer release.

    A pickle also names the module of every class in it, so those module paths are part of the format.
    What later versions added has class-level defaults, under which older state behaves as it did.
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
        if "n_threads" in attributes:  # that was for training. The machine that serves takes each library's default.
            attributes["n_threads"] = 0
        # A later base class, such as AutoGluon's model, may fill in what its own newer releases need.
        getattr(super(), "__setstate__", self.__dict__.update)(attributes)
