"""From a run's records to rates, ratings and their intervals."""
