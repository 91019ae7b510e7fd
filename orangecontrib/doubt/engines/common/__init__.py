"""What the engines share. Start with `decomposed_model.py`, which each model family returns."""
