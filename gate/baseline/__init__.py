"""Recording baselines, the pin and the lock."""
