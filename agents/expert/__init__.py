"""The strongest bundled agent. `dwenv train expert` makes the weights in `weights/`."""
