"""Orange's models, learners and Tables."""
