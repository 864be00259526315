"""The usual sizes of TCP's options, to estimate the payload where a feed counts whole packets."""

MOST_OPTION_BYTES = 24  # in the SYNs of common systems
TIMESTAMP_BYTES = 12  # the option that most later packets carry
SYN_ONLY_BYTES = 8  # a SYN's other options
