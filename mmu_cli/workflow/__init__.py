"""The science of a study, in memory: manufacture, simulator runs, trials and cross-validation."""
