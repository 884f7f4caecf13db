"""The `trials` stage: the study repeated and swept."""
