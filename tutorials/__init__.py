"""The example workflows and their data."""
