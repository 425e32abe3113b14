"""The runner: it plays a plan of games in batches, on any number of workers, into a folder that it can resume."""
