"""One DNS name: where its registered domain starts, and how much of it looks like encoded data."""

import cython
import numpy as np
from cython.cimports.idsd.common.views import be32
from cython.cimports.idsd.common.world.domains import (
    EXCEPTION,
    REPUTATION_SERVICE,
    SUFFIX,
    WEB_SITE,
    WILDCARD,
    finish,
    prepend,
)
from cython.cimports.idsd.flows.covert.names import MAX_NAME, Spelling, SpellingRef
from cython.cimports.libc.string import memset

from idsd.common.world.domains import public_suffixes

MAX_SUFFIX_LABELS = cython.declare(cython.int, 7)
MIN_ENCODED_PIECE = cython.declare(cython.int, 6)
MAX_WORD = cython.declare(cython.int, 24)  # a longer piece counts as encoded, however it is spelt
MAX_CONSONANTS = cython.declare(cython.int, 4)  # in a row, in a word
MAX_SERVICE_LABEL = cython.declare(cython.int, 16)
# Sets of letters, with "a" as the lowest bit.
VOWELS = cython.declare(cython.int, sum(1 << letter - ord("a") for letter in b"aeiouy"))
RARE_LETTERS = cython.declare(cython.int, sum(1 << letter - ord("a") for letter in b"jqxz"))
SPF = cython.declare(cython.longlong, int.from_bytes(b"spf"))
DKIM = cython.declare(cython.longlong, int.from_bytes(b"dkim"))
WWW = cython.declare(cython.longlong, int.from_bytes(b"www."))
COM = cython.declare(cython.longlong, int.from_bytes(b"com."))
NET = cython.declare(cython.longlong, int.from_bytes(b"net."))
ORG = cython.declare(cython.longlong, int.from_bytes(b"org."))


class Name:
    """A buffer that is used again for each name: fill `text` and `length`, then call `split`."""

    def __init__(self) -> None:
        self.text = np.zeros(MAX_NAME, np.uint8)
        self.length = 0
        self.suffixes = public_suffixes()

    def split(self) -> cython.int:
        """Under an unlisted suffix, the last label counts as the suffix."""
        digest: cython.ulonglong = 0
        labels: cython.int = 0
        parent_flags: cython.int = 0
        follows_suffix: cython.bint = False
        self.is_listed = self.is_service = self.is_web_site = False
        at: cython.int
        for at in range(self.length - 1, -2, -1):
            if (at < 0 or self.text[at] == ord(".")) and labels <= MAX_SUFFIX_LABELS:
                flags: cython.int = self.suffixes.flags_of(finish(digest))
                is_suffix: cython.bint = flags & (SUFFIX | WILDCARD) or parent_flags & WILDCARD
                is_suffix = (is_suffix and not flags & EXCEPTION) or not labels
                if is_suffix or follows_suffix:
                    self.domain_at, self.domain_digest = at + 1, digest
                if is_suffix:
                    self.suffix_at, self.suffix_digest = at + 1, digest
                self.is_listed |= flags != 0
                self.is_service |= flags & REPUTATION_SERVICE != 0
                self.is_web_site |= flags & WEB_SITE != 0
                follows_suffix, parent_flags = is_suffix, flags
                labels += 1
            if at >= 0:
                digest = prepend(digest, self.text[at])
        self.digest = digest
        return 0

    def is_bare_domain(self) -> cython.int:
        """Whether it is a name that anyone could register, perhaps after "www."."""
        is_bare: cython.bint = not self.domain_at or (self.domain_at == 4 and self.is_label(0, WWW))
        return is_bare and self.is_listed and self.domain_at < self.suffix_at

    def is_label(self, at: cython.int, letters: cython.longlong) -> cython.int:
        return at + 4 <= self.length and be32(self.text, at) == letters

    def spell(self, start: cython.int, end: cython.int, spelling: SpellingRef) -> cython.int:
        memset(spelling, 0, cython.sizeof(Spelling))
        first: cython.int = start
        at: cython.int
        for at in range(start, end + 1):
            if at == end or self.text[at] == ord(".") or self.text[at] == ord("-"):
                if at > first:
                    self.spell_piece(first, at, spelling)
                first = at + 1
        return 0

    def spell_piece(self, start: cython.int, end: cython.int, spelling: SpellingRef) -> cython.int:
        size: cython.int = end - start
        digits: cython.int = 0
        hex_letters: cython.int = 0
        symbols: cython.int = 0
        rare: cython.int = 0
        switches: cython.int = 0  # between digits and the rest
        consonants: cython.int = 0
        most_consonants: cython.int = 0
        was_digit: cython.bint = False
        at: cython.int
        for at in range(start, end):
            letter: cython.int = self.text[at] - ord("a")
            is_letter: cython.bint = 0 <= letter < 26
            bit: cython.int = 1 << letter if is_letter else 0
            is_digit: cython.bint = ord("0") <= self.text[at] <= ord("9")
            digits += is_digit
            hex_letters += 0 <= letter < 6
            symbols += not is_letter and not is_digit and self.text[at] != ord("_")
            rare += RARE_LETTERS & bit != 0
            switches += at > start and is_digit != was_digit
            consonants = consonants + 1 if is_letter and not VOWELS & bit else 0
            most_consonants = max(most_consonants, consonants)
            was_digit = is_digit

        is_hex: cython.bint = digits + hex_letters == size
        is_mixed: cython.bint = (is_hex and digits > 0) or symbols > 0 or switches > 2
        is_odd: cython.bint = size > MAX_WORD or most_consonants > MAX_CONSONANTS or rare > 1
        if size >= MIN_ENCODED_PIECE and (is_mixed or is_odd or is_hex):
            spelling.encoded += size
            spelling.mixed += size * is_mixed
        elif size > 3 or (size > 1 and digits < size):
            spelling.words += size
        else:
            spelling.address_parts += 1
        if not start:
            # MD5 or SHA-1 in hex; or SHA-256 in Base32, whose last character holds a single bit.
            is_base32: cython.bint = size == 52 and not symbols and self.text[end - 1] in b"aq"
            spelling.starts_with_digest = (is_hex and size in (32, 40)) or is_base32
        elif size == 3:
            spelling.holds_domain |= (
                self.is_label(start, COM) or self.is_label(start, NET) or self.is_label(start, ORG)
            )
        if size <= MAX_SERVICE_LABEL and start + 4 <= self.length:
            head: cython.longlong = be32(self.text, start)
            spelling.has_service_label |= head >> 24 == ord("_") or head >> 8 == SPF or head == DKIM
        return 0
