"""Connects the core to Orange's models, learners and Tables.

Start with entry.py, and then adapter.py, which asks a model about changed rows. To do so it follows
the model's preprocessing with trace.py, which uses nodes.py and derivation.py. recognition.py finds
a model's engine, learners.py fits learners on folds, and hesitant.py holds the Hesitant Model.
"""
