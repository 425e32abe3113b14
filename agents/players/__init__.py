"""The bundled agents. Most are a few lines that put a speaker and two listeners together."""
