"""python -m smoke JOB_JSON OUT_DIR: runs the suite and writes OUT_DIR/report.json."""

import sys

from smoke.job import Job
from smoke.suite import run


def main(arguments):
    # type: (list[str]) -> int
    try:
        text, out = arguments
        job = Job.parse(text)
    except (ValueError, TypeError) as error:
        sys.stderr.write("usage: python -m smoke JOB_JSON OUT_DIR (%s)\n" % error)
        return 2
    try:
        run(job, out)
    except EnvironmentError as error:
        sys.stderr.write("error: the suite cannot go on: %s\n" % error)
        return 3
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
