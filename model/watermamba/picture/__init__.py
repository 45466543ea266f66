"""The stages between a frame and its enhanced pixels, apart from the network."""
