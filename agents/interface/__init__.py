"""What every agent is: the class to extend, and the speakers and listeners that an agent can be composed of."""
