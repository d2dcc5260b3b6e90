"""Loops over numbers that run without the interpreter lock, with the processor's widest vector instructions."""
