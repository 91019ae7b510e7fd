"""The data behind the views of Doubt Plot."""
