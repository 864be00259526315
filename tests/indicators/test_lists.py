import json

import pytest

from idsd.common.addresses import pack_address
from idsd.common.errors import IdsdError
from idsd.indicators.lists import Indicators, load_list


@pytest.fixture
def load(tmp_path):
    def load(content, home=(), forced=()):
        path = tmp_path / "bad.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_list(path, home, forced)

    return load


def says(loaded, peer):
    """The entry that matches the peer, with its comment."""
    indicators = Indicators([loaded])
    try:
        found = indicators.on_address(pack_address(peer))
    except ValueError:
        found = indicators.on_name(peer.encode())
    return [(each.entry, each.comment) for each in found]


def test_a_domain_matches_at_and_below_itself(load):
    loaded = load("evil.example\nwww.shop.example\n")
    assert (
        says(loaded, "a.b.evil.example") == says(loaded, "evil.example") == [("evil.example", "")]
    )
    for name in ("notevil.example", "evil.example.org", "example", "shop.example", ""):
        assert says(loaded, name) == []


def test_the_narrowest_network_is_named(load):
    loaded = load("203.0.112.0/23 ; wide\n203.0.113.8/30 ; narrow\n2001:db8:5::/48\n2001:db8::/112")
    assert says(loaded, "203.0.113.11") == [("203.0.113.8/30", "narrow")]
    assert says(loaded, "203.0.113.12") == [("203.0.112.0/23", "wide")]
    assert says(loaded, "2001:db8:5:1::1") == [("2001:db8:5::/48", "")]
    assert says(loaded, "2001:db8::ffff") == [("2001:db8::/112", "")]
    assert not any(says(loaded, it) for it in ("203.0.114.0", "2001:db8:6::1", "2001:db8::1:0"))


THREATFOX = """\
################################################################
# ThreatFox IOCs: recent additions - CSV format                #
#
# "first_seen_utc","ioc_id","ioc_value","ioc_type","threat_type","malware_printable","reference"
"2026-03-07 13:29:53", "1", "c2.evil.example", "domain", "botnet_cc", "Lumma", "http://report.example"
"2026-03-07 13:29:53", "2", "203.0.113.9:4444", "ip:port", "botnet_cc", "Remcos", "None"
"2026-03-07 13:29:53", "3", "0cc175b9c0f1b6a831c399e269772661", "md5_hash", "payload", "X", "None"
# Number of entries: 3
"""
URLHAUS = """\
# id,dateadded,url,url_status,last_online,threat,tags,urlhaus_link,reporter
"1","2026-07-30","http://c2.evil.example/a,b","online","","malware_download","elf,mips","http://report.example/1/","x"
"2","2026-07-30","http://203.0.113.9:37352/i","online","","malware_download","None","http://report.example/2/","x"
"3","2026-07-30","http://","online","","malware_download","None","http://report.example/3/","x"
"""
FEODO = """\
"first_seen_utc","dst_ip","dst_port","c2_status","last_online","malware"
"2026-01-01 00:00:00","203.0.113.9","443","online","2026-01-05","QakBot"
"""
ZEEK = """\
#fields\tindicator\tindicator_type\tmeta.source\tmeta.desc\tmeta.url
c2.evil.example/gate.php\tIntel::URL\tcert\tLumma\thttp://report.example
203.0.113.0/28\tIntel::SUBNET\tcert\t-\t-
report.example\tIntel::FILE_NAME\tcert\t-\t-
"""
HOSTS = """\
127.0.0.1 localhost localhost.localdomain
::1 ip6-localhost
255.255.255.255 broadcasthost
0.0.0.0 0.0.0.0
0.0.0.0\tother.example c2.evil.example # Lumma
"""
SHEET = "Week 9;;\n\nSeen;IP address;Comment\n1.3.2026;203.0.113.9;Remcos\n;;\n"


def indicator(pattern, **fields):
    return {"type": "indicator", "id": "indicator--1", "pattern": pattern, **fields}


STIX = json.dumps(
    {
        "type": "bundle",
        "objects": [
            indicator("[url:value = 'https://c2.evil.example/x']", name="Lumma"),
            indicator("[ipv4-addr:value IN ('198.51.100.1', '203.0.113.9')]", description="C2"),
            indicator("[file:hashes.MD5 = '0cc175b9c0f1b6a831c399e269772661']"),
            indicator("[domain-name:value = 'report.example']", revoked=True),
            indicator("[domain-name:value = 'report.example']", valid_until="2020-01-01T00:00:00Z"),
            indicator("[domain-name:value != 'report.example']"),
            {"type": "domain-name", "value": "report.example"},
        ],
    },
    indent=1,
)


@pytest.mark.parametrize(
    ("content", "on_name", "on_address", "skipped"),
    [
        (THREATFOX, "Lumma, botnet_cc", "Remcos, botnet_cc", 1),
        (URLHAUS, "malware_download, elf,mips", "malware_download", 1),
        (FEODO, None, "QakBot", 0),
        (ZEEK, "Lumma, cert", "cert", 1),
        (HOSTS, "Lumma", None, 0),
        (SHEET, None, "Remcos", 1),
        (STIX, "Lumma", "C2", 4),
    ],
    ids=["threatfox", "urlhaus", "feodo", "zeek", "hosts", "spreadsheet", "stix"],
)
@pytest.mark.parametrize("is_from_windows", [False, True])
def test_each_form(load, content, on_name, on_address, skipped, is_from_windows):
    loaded = load("\ufeff" + content.replace("\n", "\r\n") if is_from_windows else content)
    for peer, comment in (("c2.evil.example", on_name), ("203.0.113.9", on_address)):
        assert [it[1] for it in says(loaded, peer)] == [comment] * (comment is not None)
    assert says(loaded, "report.example") == []
    assert loaded.skipped.total() == skipped


@pytest.mark.parametrize(
    ("line", "peer", "comment"),
    [
        ("  EVIL[.]Example.  # a stealer", "evil.example", "a stealer"),
        ("hxxps[://]user@evil[dot]example:8443/a#c", "evil.example", ""),
        ("evil (.) example // seen on Monday", "evil.example", "seen on Monday"),
        ("*.evil.example\tphishing", "evil.example", "phishing"),
        ("||evil.example^$all", "evil.example", ""),
        ("- evil.example - from the bulletin", "evil.example", "from the bulletin"),
        ("other.example, evil.example", "evil.example", ""),
        ("b\u00fccher.example", "xn--bcher-kva.example", ""),
        ("203[.]0[.]113[.]9:443", "203.0.113.9", ""),
        ("203.000.113.009", "203.0.113.9", ""),
        ("203.0.113.9#4#Malicious Host", "203.0.113.9", "4#Malicious Host"),
        ("::ffff:203.0.113.9", "203.0.113.9", ""),
        ("203.0.113.77/24", "203.0.113.9", ""),
        ("203.0.113.0/255.255.255.0", "203.0.113.9", ""),
        ("203.0.113.5 - 203.0.113.9", "203.0.113.7", ""),
        ("2026-03-07,203.0.113.9,Remcos", "203.0.113.9", "Remcos"),
        ("http://[2001:DB8:0::7]:80/", "2001:db8::7", ""),
        ("2001:db8::7 # \x1b[2Jx", "2001:db8::7", "\\x1b[2Jx"),
    ],
)
def test_a_line_as_people_write_it(load, line, peer, comment):
    loaded = load(f"# a comment\n\n{line}\n")
    assert [it[1] for it in says(loaded, peer)] == [comment]
    assert not loaded.skipped


@pytest.mark.parametrize(
    "line",
    ["203.0.113.999", "203.0.113.0/33", "203.0.113", "mail@evil.example", "See evil.example", "x"],
)
def test_a_line_that_is_not_understood_is_counted_and_named(load, line):
    loaded = load(f"good.example\n{line}\n")
    assert len(loaded.keys) == 1
    assert [*loaded.warnings()] == [f"{loaded.path}: 1 left out as not understood: line 2: {line}"]


@pytest.mark.parametrize(
    "entry",
    [
        *("0.0.0.0/0", "128.0.0.0/1", "::/0", "2000::/3", "*.com", "co.uk", "duckdns.org"),
        *("10.1.2.3", "192.168.0.0/16", "198.51.100.7", "198.51.0.0/16", "224.0.0.0/4"),
        *("google.com", "https://drive.google.com/file/d/1", "8.8.8.8"),
    ],
)
def test_an_entry_that_ordinary_traffic_would_match_is_named_and_needs_insisting(load, entry):
    refused = load(entry, home=["198.51.100.0/24"])
    assert len(refused.keys) == 0
    assert "forced_indicators" in next(refused.warnings())
    assert len(load(entry, home=["198.51.100.0/24"], forced=[entry]).keys) == 1


def test_a_tenant_of_a_popular_provider_is_used(load):
    assert len(load("bad.duckdns.org\nbad.blogspot.com\nd1bad.cloudfront.net").keys) == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<html><body>429 Too Many Requests</body></html>", "names no address"),
        ("evil.example".encode("utf-16"), "not UTF-8"),
        ('{"query_status": "no_auth"}', "not a STIX 2 bundle"),
    ],
)
def test_a_file_that_is_no_list_is_refused(load, content, cause):
    with pytest.raises(IdsdError, match=cause):
        load(content)


def test_an_empty_list_is_taken_with_a_warning(load):
    loaded = load("# nothing today\n")
    assert not Indicators([loaded])
    assert [*loaded.warnings()] == [f"{loaded.path} has no entries"]
