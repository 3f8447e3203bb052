"""`nox -s bench`: compares gpumatrix with simpler ways of building the same cells. Not part of the tests."""
