"""The forward passes of the crackers, league speakers and policies that are stored in format 1."""
