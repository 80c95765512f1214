"""The former name of `comparison_table`, until the command line has switched."""

from vocevt.report.comparison_table import ComparisonTable


class Table:
    of = ComparisonTable
