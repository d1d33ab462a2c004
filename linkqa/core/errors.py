"""Errors that a user can mend, and whose messages are safe to show anywhere."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_Found = TypeVar("_Found")


class InputError(ValueError):
    """Bad input. The command line prints the message without a traceback and exits 2.

    The message reaches terminals, logs and Prefect's database. It names the file, row and column
    and says how to mend the fault, but never quotes a record's value or id.
    """


class DamagedReleaseError(InputError):
    """A release's record differs from what its log says, so no run may build on it."""


def check_each(check: Callable[[_Item], _Found], items: Iterable[_Item]) -> dict[_Item, _Found]:
    """What a check gives for each item, or else one refusal with the faults of them all."""
    found, faults = {}, []
    for item in items:
        try:
            found[item] = check(item)
        except InputError as fault:
            faults.append(str(fault))
    if faults:
        raise InputError("\n".join(dict.fromkeys(faults)))
    return found
