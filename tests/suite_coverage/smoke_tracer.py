"""Appends each line of the suite that this process runs to a file at once, so that forks and kills lose none.

measure.py copies it into the cells' Pythons, 2.7 among them, with FOLDER filled in.
"""

import os
import sys

FOLDER = ""
_seen = set()


def _line(frame, event, argument):
    place = frame.f_code.co_filename.rpartition("/smoke/")[2], frame.f_lineno
    if place not in _seen:
        _seen.add(place)
        try:
            with open(os.path.join(FOLDER, str(os.getpid())), "a") as lines:
                lines.write("%s %d\n" % place)
        except EnvironmentError:  # in a container, which cannot see the folder
            pass
    return _line


def _call(frame, event, argument):
    return _line if "/smoke/" in frame.f_code.co_filename else None


sys.settrace(_call)
