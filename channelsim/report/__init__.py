"""The report and its figures, drawn from a study's results alone."""

from channelsim.report.plots import figures
from channelsim.report.writing import write_report

__all__ = ["figures", "write_report"]
