"""Fitting crackers: once to an encoder, as the benchmark's attackers, or on and on while games are played."""
