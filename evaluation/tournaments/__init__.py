"""Round robins, cross-play, and one game with a person in a seat."""
