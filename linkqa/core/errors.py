"""Errors that a user can mend, and whose messages are safe to show anywhere."""


class InputError(ValueError):
    """Bad input. The command line prints the message without a traceback and exits 2.

    The message reaches terminals, logs and Prefect's database. It names the file, row and column
    and says how to mend the fault, but never quotes a record's value or id.
    """


class DamagedReleaseError(InputError):
    """A release's record differs from what its log says, so no run may build on it."""
