"""Fine-tuning a model that writes clues."""
