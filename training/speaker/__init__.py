"""Reinforcement learning for the speaker: one loop for `dwenv train league` and `dwenv train policy`."""
