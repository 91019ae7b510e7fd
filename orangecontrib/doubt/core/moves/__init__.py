"""What may change in a row, and by how much."""
