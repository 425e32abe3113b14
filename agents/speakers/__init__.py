"""Ways of choosing clues. Each is written once, over arrays, for one view or for thousands of games."""
