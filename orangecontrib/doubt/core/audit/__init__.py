"""Where a model is fragile, for whom, and a note that says so."""
