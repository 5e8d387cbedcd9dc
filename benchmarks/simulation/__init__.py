"""Simulated labelled tables for training and evaluating record linkage."""
