"""One engine for all trees, and a converter for each library."""
