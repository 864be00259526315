"""Reads interfaces, capture files and logs, as blocks of frames or rows."""
