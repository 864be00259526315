"""Stage 1: interfaces, capture files and Zeek logs become blocks of frames or rows."""
