"""Zeek's logs, TSV and JSON: lines are split into cells, and cells are converted by column."""
