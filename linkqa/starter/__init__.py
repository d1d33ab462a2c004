"""A first study file for a linker's output, worked out from the files themselves."""
