"""Stage 5: alarms are filtered and grouped into incidents."""
