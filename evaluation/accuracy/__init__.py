"""How well an agent reads recorded clues."""
