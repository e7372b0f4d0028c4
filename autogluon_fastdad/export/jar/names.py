"""The names that a jar's package may have."""

from autogluon_fastdad.export.c.source import check_name

TAKEN_NAMES = (
    "abstract assert boolean break byte case catch char class const continue default do double else enum extends false "
    "final finally float for goto if implements import instanceof int interface long native new null package private "
    "protected public return short static strictfp super switch synchronized this throw throws transient true try void "
    "volatile while java javax jdk sun scala kotlin"
)


def check_package_name(name: str) -> None:
    check_name(name)
    if name in TAKEN_NAMES.split():
        raise ValueError(f"name must be free for a Java package, and {name!r} is not")
