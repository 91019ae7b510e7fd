"""The sizes and tolerances that engines share."""

#: A generous bound on float64 rounding in a sum, relative to the size of its terms.
ROUNDING = 1e-12
#: Training rows or support vectors with more numbers than this are not made dense.
MAX_DENSE = 50_000_000
#: Numbers per pass of an inner loop: few enough to stay in the processor's cache.
PASS_CELLS = 50_000
