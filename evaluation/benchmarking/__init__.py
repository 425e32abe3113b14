"""The benchmark: how much of an encoder a stranger reads, less how much a prepared opponent cracks."""
