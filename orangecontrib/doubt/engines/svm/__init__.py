"""Support vector machines: each score is a power series in the step.

One matrix product per power serves every feature and every step. Over a box, a score is its
series around the centre up to the squares, and a bound on the rest.
"""
