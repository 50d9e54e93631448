"""NaivePrune and the filters of Theorems 3.1 to 3.3."""
