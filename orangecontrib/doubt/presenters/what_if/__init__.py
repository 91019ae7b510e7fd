"""The cases, edits and advice of What If."""
