"""Training a speaker against crackers that keep learning from it."""
