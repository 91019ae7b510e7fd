"""The tables and fields that the widgets are made of."""
