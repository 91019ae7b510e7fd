"""The Analysis that Sensitivity Doubt computes, and what is said of it."""
