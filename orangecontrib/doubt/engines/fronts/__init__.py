"""What stands between the user's columns and an engine that cannot read them as they are."""
