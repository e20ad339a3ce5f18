"""The fit of axes and of the classifier on them: what to try, in which order."""
