"""Users' own classes, named as ``module:Class``."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from tuner.errors import InputError, describe


@contextmanager
def importing_from(folder: str | None = None) -> Iterator[None]:
    """For a while, let users name their own modules, in the current folder or in this one."""
    added = [place for place in (os.getcwd(), folder) if place]
    sys.path.extend(added)
    try:
        yield
    finally:
        for place in added:  # the last entry, since the caller may have the same folder earlier
            del sys.path[len(sys.path) - 1 - sys.path[::-1].index(place)]


def names_a_class(name: Any) -> bool:
    return isinstance(name, str) and name.count(":") == 1


def imported(name: str, role: str) -> Any:
    """What ``module:Class`` names. `role`, such as "kernel", is for the message."""
    module, class_name = name.split(":")
    try:
        with importing_from():
            return getattr(import_module(module), class_name)
    except Exception as error:
        raise InputError(f"cannot import the {role} {name!r} ({describe(error)})") from error
