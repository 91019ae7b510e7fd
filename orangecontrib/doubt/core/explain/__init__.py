"""Says where and why a class changes."""
