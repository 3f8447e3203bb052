"""Measures which CUDA, cuDNN and Theano work together on a GPU.

The public interface is the command line and its JSON. Every module here is internal.
"""
