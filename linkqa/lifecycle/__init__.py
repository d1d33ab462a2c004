"""The steps that advance a release. Each reads the folder, does its work and commits it."""
