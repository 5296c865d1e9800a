"""Labelled studies: the layouts that hold them, their labels and their folds."""
