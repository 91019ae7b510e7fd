"""How the rest of the code asks a model about changed rows, whichever library made it.

Read these first, in this order:
- `perturbations.py`: rows with some values changed, which is what a model is asked about.
- `adapter.py`: a model together with its rows. It is slow, and its answer is the truth.
- `lineage.py`: our copy of the model's preprocessing.
- `engine.py`: quick bounds on the model's scores.
- `decision.py`: how such bounds become a class, or UNSURE.
- `evaluator.py`: asks the engine first and the model about the rest, and tests the two copies.
"""
