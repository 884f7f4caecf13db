"""From the `questions` of a spec to their answers, and to their true answers."""
