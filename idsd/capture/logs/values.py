"""The compiled loops that convert one column of cells. An empty cell gives zeros."""

import cython
import numpy as np
from cython.cimports.idsd.capture.logs.values import (
    AF_INET,
    AF_INET6,
    ByteRows,
    Column,
    Digests,
    Doubles,
    Numbers,
    Spans,
    digits_at,
    inet_pton,
    prefetch_ahead,
)
from cython.cimports.idsd.common.views import Buffer, Bytes
from cython.cimports.libc.stdlib import strtod

MAX_TEXT_BYTES = cython.declare(cython.int, 63)  # of a number or an address
MAX_EXACT_DIGITS = cython.declare(cython.int, 18)
NO_NUMBER = cython.declare(cython.double, float("nan"))
FNV_PRIME = cython.declare(cython.ulonglong, 0x100000001B3)
ISO_SECOND_BYTES = cython.declare(cython.int, len("2025-03-01T12:00:00"))
DAYS_TO_1970 = cython.declare(cython.int, 719_468)  # from 1 March of the year 0


def read_numbers(data: Bytes, cells: Column, numbers: Doubles) -> None:
    """Gives NaN for a cell that is not a number."""
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    text: Buffer = bytearray(MAX_TEXT_BYTES + 1)
    first = cython.cast(cython.p_char, cython.address(text[0]))
    stop = cython.declare(cython.p_char)
    with cython.nogil:
        for row in range(len(cells)):
            prefetch_ahead(data, cells, row)
            start: cython.Py_ssize_t = cells[row, 0]
            end: cython.Py_ssize_t = cells[row, 1]
            digits: cython.longlong = 0
            scale: cython.longlong = 0  # until the decimal point
            at = start
            while at < min(end, start + MAX_EXACT_DIGITS):
                if ord("0") <= data[at] <= ord("9"):
                    digits = 10 * digits + data[at] - ord("0")
                    scale *= 10
                elif data[at] == ord(".") and not scale and at > start:
                    scale = 1
                else:
                    break
                at += 1
            numbers[row] = digits / cython.cast(cython.double, scale) if scale else digits
            if at < end:  # a sign, an exponent or many digits, for which strtod is slow but right
                size: cython.Py_ssize_t = min(end - start, MAX_TEXT_BYTES)
                for at in range(size):
                    text[at] = data[start + at]
                    if text[at] | 0x20 == ord("x"):  # or strtod would read hexadecimal
                        text[at] = 0
                text[size] = 0
                numbers[row] = strtod(first, cython.address(stop))
                if stop - first != end - start:
                    numbers[row] = NO_NUMBER


def read_iso_times(data: Bytes, cells: Column, times: Doubles) -> None:
    """Gives NaN for a cell that is not in one of the forms that Zeek and Suricata write."""
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(len(cells)):
            prefetch_ahead(data, cells, row)
            times[row] = iso_time(data, cells[row, 0], cells[row, 1])


def iso_time(data: Bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.double:
    """Reads 2025-03-01T12:00:00, any fraction of a second, and then Z or an offset like +0100."""
    if end - at <= ISO_SECOND_BYTES or data[at + 4] != ord("-") or data[at + 13] != ord(":"):
        return NO_NUMBER
    year: cython.int = digits_at(data, at, 4)
    month: cython.int = digits_at(data, at + 5, 2)
    day: cython.int = digits_at(data, at + 8, 2)
    hour: cython.int = digits_at(data, at + 11, 2)
    minute: cython.int = digits_at(data, at + 14, 2)
    second: cython.int = digits_at(data, at + 17, 2)
    is_date: cython.bint = year > 1970 and 1 <= month <= 12 and 1 <= day <= 31 - 2 * (month == 2)
    if not (is_date and 0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60):
        return NO_NUMBER
    at += ISO_SECOND_BYTES
    digits: cython.double = 0
    scale: cython.double = 1
    if data[at] == ord("."):
        at += 1
        while at < end and ord("0") <= data[at] <= ord("9"):
            digits, scale = 10 * digits + data[at] - ord("0"), 10 * scale
            at += 1
    offset: cython.int = 0
    if end - at == 5 and data[at] in (ord("+"), ord("-")) and digits_at(data, at + 1, 4) >= 0:
        offset = 60 * digits_at(data, at + 1, 2) + digits_at(data, at + 3, 2)
        offset = -offset if data[at] == ord("-") else offset
    elif end - at != 1 or data[at] != ord("Z"):
        return NO_NUMBER
    year -= month <= 2  # a year that starts in March has its leap day last
    days: cython.longlong = 365 * year + year // 4 - year // 100 + year // 400 - DAYS_TO_1970
    days += (153 * ((month + 9) % 12) + 2) // 5 + day - 1
    return ((24 * days + hour) * 60 + minute - offset) * 60 + second + digits / scale


def read_addresses(data: Bytes, cells: Column, addresses: ByteRows, versions: Buffer) -> None:
    """Fills zeroed rows of 16 bytes. The IP version is 0 for a cell without an address."""
    row: cython.Py_ssize_t
    text: Buffer = bytearray(MAX_TEXT_BYTES + 1)
    with cython.nogil:
        for row in range(len(cells)):
            prefetch_ahead(data, cells, row)
            address = cython.address(addresses[row, 0])
            versions[row] = parse_address(data, cells[row, 0], cells[row, 1], text, address)


def find_addresses(
    data: Bytes, cells: Column, most: cython.int, addresses: ByteRows, counts: Numbers
) -> int:
    """Takes up to `most` addresses from each list, in TSV or JSON, and returns their total.

    `addresses` is zeroed, and must have room for all.
    """
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    total: cython.Py_ssize_t = 0
    text: Buffer = bytearray(MAX_TEXT_BYTES + 1)
    with cython.nogil:
        for row in range(len(cells)):
            start: cython.Py_ssize_t = cells[row, 0]
            end: cython.Py_ssize_t = cells[row, 1]
            for at in range(start, end + 1):
                if at < end and data[at] not in (ord(","), ord('"')):
                    continue
                address = cython.address(addresses[total, 0])
                if counts[row] < most and parse_address(data, start, at, text, address):
                    counts[row] += 1
                    total += 1
                start = at + 1
    return total


def parse_address(
    data: Bytes,
    start: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    text: Buffer,
    address: cython.p_uchar,
) -> cython.int:
    """Fills 16 zeroed bytes, and returns the IP version, or 0. `text` is room to work in."""
    at: cython.Py_ssize_t
    size: cython.Py_ssize_t = min(end - start, MAX_TEXT_BYTES)
    has_colon: cython.bint = False
    for at in range(size):
        text[at] = data[start + at]
        if not (ord(".") <= text[at] <= ord(":") or ord("a") <= text[at] | 0x20 <= ord("f")):
            return 0
        has_colon |= text[at] == ord(":")
    text[size] = 0
    first = cython.cast(cython.p_char, cython.address(text[0]))
    if has_colon:
        return 6 if inet_pton(AF_INET6, first, address) else 0
    if not inet_pton(AF_INET, first, address + 12):
        return 0
    address[10] = address[11] = 0xFF
    return 4


def split_ports(data: Bytes, cells: Spans, ports: Numbers) -> None:
    """Narrows cells such as example.org:8080 and [::1]:80 to the host. `ports` is zeroed."""
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(len(cells)):
            start: cython.Py_ssize_t = cells[row, 0]
            end: cython.Py_ssize_t = cells[row, 1]
            is_bracketed: cython.bint = start < end and data[start] == ord("[")
            at: cython.Py_ssize_t = start
            while at < end and data[at] != (ord("]") if is_bracketed else ord(":")):
                at += 1
            digits: cython.Py_ssize_t = end - at - 1 - is_bracketed
            port: cython.int = digits_at(data, end - digits, digits) if 0 < digits <= 5 else -1
            if port >= 0 or is_bracketed:  # else any colon is part of a bare IPv6 address
                cells[row, 0], cells[row, 1] = start + is_bracketed, at
                ports[row] = port if 0 <= port <= 0xFFFF else 0


def read_digests(data: Bytes, cells: Column, digests: Digests) -> None:
    """Equal cells get equal numbers, in every run. An empty one gets 0."""
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    with cython.nogil:
        for row in range(len(cells)):
            prefetch_ahead(data, cells, row)
            digest: cython.ulonglong = 0
            for at in range(cells[row, 0], cells[row, 1]):
                digest = (digest ^ data[at]) * FNV_PRIME
            digests[row] = digest


def read_words(data: Bytes, cells: Column, codes: Numbers) -> list[bytes]:
    """Returns the distinct cells, and gives each row's position among them."""
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    mask: cython.Py_ssize_t = (4 << len(cells).bit_length()) - 1
    first_rows: Numbers = np.full(mask + 1, -1, np.intc)
    words: list[bytes] = []
    for row in range(len(cells)):
        prefetch_ahead(data, cells, row)
        start: cython.Py_ssize_t = cells[row, 0]
        size: cython.Py_ssize_t = cells[row, 1] - start
        digest: cython.uint = 0
        for at in range(size):
            digest = 31 * digest + data[start + at]
        slot: cython.Py_ssize_t = digest & mask
        while first_rows[slot] >= 0:
            other: cython.Py_ssize_t = cells[first_rows[slot], 0]
            if cells[first_rows[slot], 1] - other == size:
                at = 0
                while at < size and data[start + at] == data[other + at]:
                    at += 1
                if at == size:
                    break
            slot = (slot + 1) & mask
        if first_rows[slot] < 0:
            first_rows[slot] = row
            codes[row] = len(words)
            word = bytearray(size)
            for at in range(size):
                word[at] = data[start + at]
            words.append(bytes(word))
        else:
            codes[row] = codes[first_rows[slot]]
    return words


def read_texts(
    data: Bytes, cells: Column, texts: ByteRows, lengths: Buffer, is_name: cython.bint
) -> None:
    r"""Undoes the escapes \xNN and \u00NN. A name is put in lower case, and loses a final dot."""
    row: cython.Py_ssize_t
    digit: cython.Py_ssize_t
    with cython.nogil:
        for row in range(len(cells)):
            at: cython.Py_ssize_t = cells[row, 0]
            end: cython.Py_ssize_t = cells[row, 1]
            size: cython.Py_ssize_t = 0
            if is_name and at < end and data[end - 1] == ord("."):
                end -= 1
            while at < end and size < texts.shape[1]:
                byte: cython.int = data[at]
                at += 1
                if byte == ord("\\") and at < end and data[at] in (ord("\\"), ord('"'), ord("/")):
                    byte = data[at]  # JSON writes Zeek's \xNN with two backslashes
                    at += 1
                if byte == ord("\\") and at < end and data[at] in (ord("x"), ord("u")):
                    after: cython.Py_ssize_t = at + (3 if data[at] == ord("x") else 5)
                    is_escape: cython.bint = after <= end  # and not a Windows path, as in \users
                    for digit in range(at + 1, min(after, end)):
                        is_escape &= data[digit] in b"0123456789abcdefABCDEF"
                    if is_escape:
                        byte = 0
                        for digit in range(at + 1, after):
                            byte = 16 * byte + (data[digit] & 0xF) + 9 * (data[digit] > ord("9"))
                        byte, at = min(byte, 0xFF), after
                texts[row, size] = byte | 0x20 if is_name and ord("A") <= byte <= ord("Z") else byte
                size += 1
            lengths[row] = size


def count_items(data: Bytes, cells: Column, counts: Numbers) -> None:
    """Counts the items of a TSV list, or of a JSON array of strings."""
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(len(cells)):
            at: cython.Py_ssize_t = cells[row, 0]
            end: cython.Py_ssize_t = cells[row, 1]
            if at == end or data[at] == ord("("):  # Zeek's (empty)
                continue
            is_array: cython.bint = data[at] == ord("[")
            mark: cython.int = ord('"') if is_array else ord(",")
            marks: cython.int = 0
            while at < end:
                marks += data[at] == mark
                at += 2 if data[at] == ord("\\") else 1
            counts[row] = marks // 2 if is_array else marks + 1
