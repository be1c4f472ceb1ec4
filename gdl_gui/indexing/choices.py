"""What can be indexed, which the window and the commands offer before the numeric packages have loaded."""

REGION_MODES = ("all", "annotations", "whole")
MATRIX_SUFFIXES = (".npy", ".npz", ".mat")
