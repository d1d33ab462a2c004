"""Prefect's clients send even loopback requests, and their password, to the environment's proxy."""

import os

LOOPBACK = ("127.0.0.1", "localhost", "::1")
EVERY_HOST = "*"
"""For a process that needs no proxy. Short of this, a SOCKS proxy stops a client being built."""


def bypass_proxy(*hosts: str) -> None:
    """Have this process and its children reach `hosts` directly, besides those that they do."""
    # Libraries differ in the spelling that they read, so every one gets the whole list.
    names = ["no_proxy", "NO_PROXY", *(name for name in os.environ if name.lower() == "no_proxy")]
    listed = [host.strip() for name in names for host in os.environ.get(name, "").split(",")]
    direct = dict.fromkeys(filter(None, [*listed, *hosts]))
    os.environ.update(
        dict.fromkeys(names, EVERY_HOST if EVERY_HOST in direct else ",".join(direct))
    )
