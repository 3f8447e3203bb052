"""Compares every GPU op of a Theano release with the CPU. docs/patches.md describes it."""
