"""Prefect flows: the lifecycle of a release, each as a short list of steps."""
