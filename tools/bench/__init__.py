"""`nox -s bench`: gpumatrix beside plainer ways of building the same cells. No part of the tests."""
