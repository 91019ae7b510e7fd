"""Which features may change and how: the default rule, the nudges, and the plan of moves."""
