"""The recipes for the tables and weights that ship: those of `expert`, and those of `judge` and the attackers."""
