"""One run: prepare it, fit it, keep a model and save."""
