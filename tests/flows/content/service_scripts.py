"""One login in each protocol of services/, as a script: `login(accepted, name, password)`."""

import struct

from tests.flows.content.scripts import CLIENT, SERVER, request, response


def ber(tag, *parts):
    body = b"".join(parts)
    size = bytes([len(body)]) if len(body) < 128 else b"\x82" + len(body).to_bytes(2)
    return bytes([tag]) + size + body


def integer(value, tag=2):
    return ber(tag, bytes([value]))


def fields(**by_number):
    return ber(0x30, *(ber(0xA0 + int(key[1:]), value) for key, value in by_number.items()))


def kerberos_request(name, has_proof):
    proof = ber(0x30, fields(f1=integer(2 if has_proof else 149), f2=ber(4, bytes(60))))
    principal = fields(f0=integer(1), f1=ber(0x30, ber(0x1B, name)))
    body = fields(f0=ber(3, bytes(5)), f1=principal, f2=ber(0x1B, b"EXAMPLE.ORG"))
    return CLIENT, ber(0x6A, fields(f1=integer(5), f2=integer(10), f3=proof, f4=body))


def kerberos_error(code):
    return SERVER, ber(0x7E, fields(f0=integer(5), f1=integer(30), f6=integer(code)))


def kerberos(accepted, name=b"ann", password=b"one"):
    ticket = SERVER, ber(0x6B, fields(f0=integer(5), f1=integer(11), f5=ber(0x61, bytes(400))))
    return [
        *(kerberos_request(name, False), kerberos_error(25)),
        *(kerberos_request(name, True), ticket if accepted else kerberos_error(24)),
    ]


def kerberos_over_tcp(*login):
    return [(side, len(data).to_bytes(4) + data) for side, data in kerberos(*login)]


def ldap(accepted, name=b"ann", password=b"one"):
    bind = ber(0x60, integer(3), ber(4, b"cn=" + name), ber(0x80, password))
    result = ber(0x61, integer(0 if accepted else 49, tag=10), ber(4), ber(4))
    return [(CLIENT, ber(0x30, integer(1), bind)), (SERVER, ber(0x30, integer(1), result))]


def sip_exchange(call, sequence, status, *headers, challenge=""):
    common = [f"Call-ID: {call}", f"CSeq: {sequence} REGISTER", "Content-Length: 0", "", ""]
    asked = ["REGISTER sip:example.org SIP/2.0", *headers, *common]
    told = [f"SIP/2.0 {status} Reason", f'WWW-Authenticate: Digest nonce="n"{challenge}', *common]
    return [(CLIENT, "\r\n".join(asked).encode()), (SERVER, "\r\n".join(told).encode())]


def sip(accepted, name=b"ann", password=b"one", refusal=401, challenge=""):
    call = (name + password).hex()
    proof = f'Authorization: Digest username="{name.decode()}", response="{call}"'
    status = 200 if accepted else refusal
    return sip_exchange(call, 1, 401) + sip_exchange(call, 2, status, proof, challenge=challenge)


def smb2(side, command, status, body):
    header = b"\xfeSMB" + struct.pack("<HHIHHI", 64, 0, status, command, 1, side == SERVER)
    return side, (64 + len(body)).to_bytes(4) + header.ljust(64, b"\0") + body


def smb(accepted, name=b"ann", password=b"one"):
    user = name.decode().encode("utf-16-le")
    ntlm = b"NTLMSSP\0" + struct.pack("<I24xHHI20x", 3, len(user), len(user), 64) + user
    return [
        *(smb2(CLIENT, 0, 0, bytes(38)), smb2(SERVER, 0, 0, bytes(65))),
        smb2(CLIENT, 1, 0, bytes(24) + b"NTLMSSP\0\x01" + bytes(31)),
        smb2(SERVER, 1, 0xC0000016, bytes(8) + b"NTLMSSP\0\x02" + bytes(47)),
        smb2(CLIENT, 1, 0, bytes(24) + ntlm),
        smb2(SERVER, 1, 0 if accepted else 0xC000006D, b"\x09" + bytes(8)),
    ]


def mysql(accepted, name=b"ann", password=b"one"):
    result = bytes(7) if accepted else b"\xff\x15\x04#28000Access denied (using password: YES)"
    turns = [
        (SERVER, b"\x0a8.0.36\0" + bytes(60)),
        (CLIENT, bytes(32) + name + b"\0\x14" + bytes(20)),
        (SERVER, result),
    ]
    return [
        (side, len(data).to_bytes(3, "little") + bytes([sequence]) + data)
        for sequence, (side, data) in enumerate(turns)
    ]


def postgresql(accepted, name=b"ann", password=b"one"):
    result = (b"R", bytes(4)) if accepted else (b"E", b"SFATAL\0C28P01\0Mno\0\0")
    turns = [
        (CLIENT, b"", b"\0\3\0\0user\0" + name + b"\0\0"),
        (SERVER, b"R", (3).to_bytes(4)),
        (CLIENT, b"p", password + b"\0"),
        (SERVER, *result),
    ]
    return [(side, kind + (4 + len(body)).to_bytes(4) + body) for side, kind, body in turns]


def redis(accepted, name=b"ann", password=b"one"):
    words = b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in (b"AUTH", name, password))
    return [(CLIENT, b"*3\r\n" + words), (SERVER, b"+OK\r\n" if accepted else b"-WRONGPASS no\r\n")]


def vnc(accepted, name=b"ann", password=b"one"):
    return [
        *((SERVER, b"RFB 003.008\n"), (CLIENT, b"RFB 003.008\n")),
        *((SERVER, b"\x01\x02"), (CLIENT, b"\x02"), (SERVER, b"c" * 16), (CLIENT, b"r" * 16)),
        (SERVER, bytes(4) if accepted else b"\0\0\0\1\0\0\0\2no"),
    ]


def tls_record(kind, size):
    return bytes([kind, 3, 3]) + size.to_bytes(2) + b"\xa7" * size


def tls(sizes):
    """A TLS 1.2 handshake, and then records with plain sizes such as "C60 s200"."""
    finished = tls_record(20, 1) + tls_record(22, 40)
    return [
        *((CLIENT, tls_record(22, 200)), (SERVER, tls_record(22, 1100))),
        *((CLIENT, tls_record(22, 70) + finished), (SERVER, finished)),
        *((size[0] == "C", tls_record(23, int(size[1:]) + 24)) for size in sizes.split()),
    ]


def rdp_opening(name=b"ann", protocol=2):
    asked = b"\xe0" + bytes(5) + b"Cookie: mstshash=" + name + b"\r\n\1\0\x08\0\3\0\0\0"
    told = b"\xd0" + bytes(5) + b"\2\0\x08\0" + protocol.to_bytes(4, "little")
    return [
        (side, b"\3\0" + (5 + len(body)).to_bytes(2) + bytes([len(body)]) + body)
        for side, body in ((CLIENT, asked), (SERVER, told))
    ]


def rdp(accepted, name=b"ann", password=b"one"):
    return rdp_opening(name) + tls("C60 s250 C600 " + ("s60 C120" if accepted else "s15"))


def xmlrpc(accepted, name=b"ann", password=b"one", calls=1):
    call = b"<methodCall><string>%s</string><string>%s</string></methodCall>" % (name, password)
    fault = b"<struct><name>faultCode</name><int>403</int></struct>"
    result = b"<struct><name>blogid</name></struct>" if accepted else fault * calls
    return [
        request("Content-Type: text/xml", line="POST /xmlrpc.php", body=call),
        response(200, body=b"<methodResponse>" + result + b"</methodResponse>"),
    ]


OVER_TCP = {
    "kerberos": kerberos_over_tcp,
    "http": xmlrpc,
    **{login.__name__: login for login in (ldap, mysql, postgresql, rdp, redis, sip, smb, vnc)},
}
OVER_UDP = {"kerberos": kerberos, "sip": sip}
