"""The host's side of the smoke suite: the job that it is given, and what its report means."""

from gpumatrix.suite.job import deadline, make_job
from gpumatrix.suite.judging import Findings, judge
from gpumatrix.suite.reading import step_summary

__all__ = ["Findings", "deadline", "judge", "make_job", "step_summary"]
