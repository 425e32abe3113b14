"""Many games held in arrays and played by a compiled kernel, the one twin of `dwenv.engine`."""
