"""The method itself, on plain arrays: no Orange and no Qt."""
