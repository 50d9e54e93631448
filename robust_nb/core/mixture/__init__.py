"""Gaussian mixtures that survive contamination, fitted to prepared rows.

Terms that these modules share:

A *mode* is a group of rows with a dip in the density between it and every other group. A
*population* is a mode that the user wants as a cluster, and a *contaminant* is a mode of bad rows.
A *stray* is a row that EM gives to a component's heavy tail or to the flat background. *Shares* are
EM's responsibilities, and a *family* is a covariance type.
"""
