"""Players and layers that need torch."""
