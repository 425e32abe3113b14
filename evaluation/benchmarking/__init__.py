"""The benchmark: how many rounds an encoder survives, with `judge` as its teammate and a prepared opponent."""
