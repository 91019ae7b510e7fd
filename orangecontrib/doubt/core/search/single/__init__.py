"""The search that moves one feature at a time. Start with `search.SingleSearch`."""
