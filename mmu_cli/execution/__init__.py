"""Running users' models: functions, programs, workers and Slurm."""
