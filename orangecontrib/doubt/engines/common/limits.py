"""The sizes and tolerances that engines share."""

#: A generous bound on the float64 rounding error of a sum, relative to the sum of its terms'
#: absolute values. Engines widen their bounds by it, to cover their own error and the model's.
ROUNDING = 1e-12
#: A model whose training rows or support vectors hold more numbers than this gets no engine.
MAX_DENSE = 50_000_000
#: How many numbers one pass of an inner loop handles: few enough to stay in the processor's cache.
PASS_CELLS = 50_000
