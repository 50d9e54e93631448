"""Plain results, their labelled views, and explanations."""
