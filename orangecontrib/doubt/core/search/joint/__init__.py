"""The search that moves all numeric features at once, and proves rows stable."""
