"""The errors that users are meant to read, as opposed to faults in the program."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something given by the user cannot be used. The message names the cause."""


class NoResultError(InputError):
    """Every trial failed, so there is no winner."""


class NoResultTypeError(NoResultError, TypeError):
    """The same, for callers who expect the `TypeError` that the trials met."""


class TunerWarning(UserWarning):
    """A search goes on, but not quite as asked."""


def describe(error: BaseException) -> str:
    """One line that gives an exception's type and message."""
    return " ".join(f"{type(error).__name__}: {error}".split())


def listing(items: Iterable[object], most: int = 8) -> str:
    """Some names for a message."""
    names = list(items)
    shown = ", ".join(f"{str(name)!r:.40}" for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
