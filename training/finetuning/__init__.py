"""Fine-tuning Hugging Face encoders to read clues."""
