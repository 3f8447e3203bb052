"""Runs some of Theano's own tests with nose: theano_tests.py OUT_JSON NAME... Writes each one's outcome."""

import json
import sys
import unittest

import nose
from nose.plugins import Plugin


class Outcomes(Plugin):
    enabled = True
    score = 2000  # ahead of the plugin that takes skips for itself

    def configure(self, options, config):
        self.seen = []

    def addSuccess(self, test):
        self.seen.append([test.id(), "passed"])

    def addFailure(self, test, error):
        self.seen.append([test.id(), "failed"])

    def addError(self, test, error):
        self.seen.append([test.id(), "skipped" if issubclass(error[0], unittest.SkipTest) else "failed"])


outcomes = Outcomes()
nose.run(argv=["nose", "--exe"] + sys.argv[2:], addplugins=[outcomes])
with open(sys.argv[1], "w") as file:
    json.dump(outcomes.seen, file)
