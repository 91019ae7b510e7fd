"""Lets an engine read the user's features through the model's preprocessing."""
