"""Helpers that know nothing of CUDA or Theano: errors, files, processes, logs, settings and text."""
