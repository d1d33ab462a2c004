"""Prefect flows: the lifecycle of a release, each as a short list of steps."""

from linkqa.core.proxies import LOOPBACK, bypass_proxy

bypass_proxy(*LOOPBACK)
