"""The Jinja2 environment of the site and the SVG summary. Every value is escaped."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gpumatrix.report.table import EVIDENCE, STATES, SYMBOLS, day
from gpumatrix.util.text import pluralize

TEMPLATES = Path(__file__).with_name("templates")


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    jinja.globals.update(EVIDENCE=EVIDENCE, STATES=STATES, SYMBOLS=SYMBOLS, pluralize=pluralize, day=day)
    return jinja
