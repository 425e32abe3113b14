"""The players that training makes or that run a pretrained model, and layers for users' networks."""
