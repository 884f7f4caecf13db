"""Self-tuning Markov chain Monte Carlo over one flat vector."""
