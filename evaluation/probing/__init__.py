"""Theory-of-mind probes, after Lupu, Willi and Foerster 2025 (arXiv 2506.20664)."""
