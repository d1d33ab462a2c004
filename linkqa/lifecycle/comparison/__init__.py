"""Comparing two versions of a linker, by ordinary releases of two small studies.

One is of the links on which the versions differ. The other is a small audit of one version, and is
needed only if neither has a complete release. So sheets, repeats and the log work as ever.
"""
