import pytest

from idsd.outputs.addresses import parse_listen_address, parse_syslog_address


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("udp://logs.example.org", ("udp", "logs.example.org", 514)),
        ("tcp://[::1]:601", ("tcp", "::1", 601)),
        ("unix:///dev/log", ("unix", "/dev/log", 0)),
    ],
)
def test_syslog_addresses(url, expected):
    assert parse_syslog_address(url) == expected


@pytest.mark.parametrize(
    "url", ["host:514", "http://h:1", "udp://", "udp://h:70000", "udp://a..b", "tcp://h:1/x"]
)
def test_a_bad_syslog_address_is_named(url):
    with pytest.raises(ValueError, match=url):
        parse_syslog_address(url)


@pytest.mark.parametrize("text", ["9464", ":9464", "localhost", "::1:9464", "h:0"])
def test_a_listen_address_needs_host_and_port(text):
    """A missing host must not come to mean every interface."""
    with pytest.raises(ValueError, match="HOST:PORT"):
        parse_listen_address(text)
