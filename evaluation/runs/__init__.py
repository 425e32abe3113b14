"""Tournaments and cross-play: planning them, playing them and keeping their folders."""
