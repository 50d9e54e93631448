"""The stages in order, the plain result, explanations, saving and loading."""
