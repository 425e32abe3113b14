"""Loading Hugging Face models, and choosing the device that they run on."""
