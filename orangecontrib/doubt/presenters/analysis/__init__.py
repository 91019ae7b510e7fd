"""The Analysis that the Sensitivity Doubt widget computes, and what the widget says about it.

Start with stages.py, the widget's background job. It runs builder.py, which takes each learner or
model (sources.py) to an Analysis (analysis.py). The other files make outputs and sentences.
"""
