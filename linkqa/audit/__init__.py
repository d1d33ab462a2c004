"""Checks that an auditor can run on a copy of a release, with no Prefect and no inputs."""
