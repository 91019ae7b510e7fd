"""Small tools that know nothing of models: batches, threads, progress, words and numbers."""
