"""From draws of the effects to ranks and probabilities."""
