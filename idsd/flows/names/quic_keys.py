"""Decrypts a client's QUIC Initial packet, whose keys follow from its header (RFC 9001, 9369)."""

from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, CipherContext, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC

_SHA256, _ECB = SHA256(), modes.ECB()


class _Version:
    """The constants from which a version of QUIC derives its keys."""

    def __init__(self, salt: str, prefix: bytes = b"quic") -> None:
        self.salted = HMAC(bytes.fromhex(salt), _SHA256)
        self.header_key = _label(prefix + b" hp", 16)
        self.key = _label(prefix + b" key", 16)
        self.nonce = _label(prefix + b" iv", 12)


def _label(text: bytes, length: int) -> bytes:
    """What TLS 1.3's HKDF-Expand-Label signs, for a result of at most one block."""
    return bytes([0, length, 6 + len(text)]) + b"tls13 " + text + b"\0\1"


_CLIENT_SECRET = _label(b"client in", 32)
_V1 = _Version("38762cf7f55934b34d179ae6a4c80cadccbb7f0a")
_V2 = _Version("0dede3def700a6db819381be6e269dcbf9bd2ed9", b"quicv2")
_DRAFT_29 = _Version("afbfec289993d24c9e9786f19c6111e04390a899")
_DRAFT_23 = _Version("c3eef712c72ebb5a11a7d2432bb46365bef9f502")
_VERSIONS = {
    0x6B3343CF: _V2,
    **dict.fromkeys(range(0xFF00001D, 0xFF000021), _DRAFT_29),
    **dict.fromkeys([*range(0xFF000017, 0xFF00001D), 0xFACEB002], _DRAFT_23),  # and Meta's own
}


class Decrypter:
    """Keeps the latest keys, since a long ClientHello comes in several packets at once."""

    def __init__(self) -> None:
        self._keys = lru_cache(maxsize=2)(_keys)

    def decrypt(self, packet: bytes, number_at: int) -> bytes:
        """The packet's frames, or nothing. At least 20 bytes must follow `number_at`."""
        version = _VERSIONS.get(int.from_bytes(packet[1:5]), _V1)
        masker, cipher, first_nonce = self._keys(version, packet[6 : 6 + packet[5]])
        mask = masker.update(packet[number_at + 4 : number_at + 20])

        first = packet[0] ^ mask[0] & 0x0F
        size = (first & 3) + 1
        masked = packet[number_at : number_at + size]
        number = int.from_bytes(masked) ^ int.from_bytes(mask[1 : 1 + size])
        header = bytes([first]) + packet[1:number_at] + number.to_bytes(size)
        nonce = (first_nonce ^ number).to_bytes(12)
        try:
            return cipher.decrypt(nonce, packet[number_at + size :], header)
        except InvalidTag:
            return b""


def _keys(version: _Version, connection_id: bytes) -> tuple[CipherContext, AESGCM, int]:
    initial = HMAC(_sign(version.salted, connection_id), _SHA256)
    client = HMAC(_sign(initial, _CLIENT_SECRET), _SHA256)
    return (
        Cipher(algorithms.AES(_sign(client, version.header_key)[:16]), _ECB).encryptor(),
        AESGCM(_sign(client, version.key)[:16]),
        int.from_bytes(_sign(client, version.nonce)[:12]),
    )


def _sign(keyed: HMAC, message: bytes) -> bytes:
    """Copying an HMAC takes a third of the time of making one."""
    signer = keyed.copy()
    signer.update(message)
    return signer.finalize()
