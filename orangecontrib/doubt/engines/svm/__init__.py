"""Engines for support vector machines. Start with `from_libsvm.py`, then `series.py`.

Along one column, a score is a power series in the step. Over a box, it is its Taylor series around
the centre up to second order, plus a bound on the remainder.
"""
