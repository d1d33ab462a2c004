"""Which pairs the linker gets wrong, learned from one audit to plan the next."""
