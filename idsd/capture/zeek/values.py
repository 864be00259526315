"""The compiled loops that convert one column of cells. An empty cell gives zeros."""

import cython
import numpy as np
from cython.cimports.idsd.capture.zeek.values import (
    AF_INET,
    AF_INET6,
    ByteRows,
    Column,
    Doubles,
    Numbers,
    inet_pton,
)
from cython.cimports.idsd.common.views import Buffer, Bytes
from cython.cimports.libc.math import NAN
from cython.cimports.libc.stdlib import strtod

MAX_TEXT_BYTES = cython.declare(cython.int, 63)  # of a number or an address
MAX_EXACT_DIGITS = cython.declare(cython.int, 18)


def read_numbers(data: Bytes, cells: Column, numbers: Doubles) -> None:
    """Gives NaN for a cell that is no number."""
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    text: Buffer = bytearray(MAX_TEXT_BYTES + 1)
    first = cython.cast(cython.p_char, cython.address(text[0]))
    stop = cython.declare(cython.p_char)
    with cython.nogil:
        for row in range(len(cells)):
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
                    numbers[row] = NAN


def read_addresses(data: Bytes, cells: Column, addresses: ByteRows, versions: Buffer) -> None:
    """Fills zeroed rows of 16 bytes. The IP version is 0 for a cell that is no address."""
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    text: Buffer = bytearray(MAX_TEXT_BYTES + 1)
    first = cython.cast(cython.p_char, cython.address(text[0]))
    with cython.nogil:
        for row in range(len(cells)):
            start: cython.Py_ssize_t = cells[row, 0]
            size: cython.Py_ssize_t = min(cells[row, 1] - start, MAX_TEXT_BYTES)
            for at in range(size):
                text[at] = data[start + at] or ord("?")
            text[size] = 0
            if inet_pton(AF_INET, first, cython.address(addresses[row, 12])):
                addresses[row, 10] = addresses[row, 11] = 0xFF
                versions[row] = 4
            elif inet_pton(AF_INET6, first, cython.address(addresses[row, 0])):
                versions[row] = 6


def read_words(data: Bytes, cells: Column, codes: Numbers) -> list[bytes]:
    """Returns the distinct cells, and gives each row's position among them."""
    row: cython.Py_ssize_t
    at: cython.Py_ssize_t
    mask: cython.Py_ssize_t = (4 << len(cells).bit_length()) - 1
    first_rows: Numbers = np.full(mask + 1, -1, np.intc)
    words: list[bytes] = []
    for row in range(len(cells)):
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


def read_names(data: Bytes, cells: Column, names: ByteRows, lengths: Buffer) -> None:
    r"""Undoes \xNN, which JSON writes as \\xNN, and makes ASCII letters lower case."""
    row: cython.Py_ssize_t
    digit: cython.Py_ssize_t
    with cython.nogil:
        for row in range(len(cells)):
            at: cython.Py_ssize_t = cells[row, 0]
            end: cython.Py_ssize_t = cells[row, 1]
            size: cython.Py_ssize_t = 0
            while at < end and size < names.shape[1]:
                byte: cython.int = data[at]
                at += 1
                if byte == ord("\\") and at < end and data[at] in (ord("\\"), ord('"')):
                    byte = data[at]
                    at += 1
                if byte == ord("\\") and at + 2 < end and data[at] == ord("x"):
                    byte = 0
                    for digit in range(at + 1, at + 3):
                        byte = 16 * byte + (data[digit] & 0xF) + 9 * (data[digit] > ord("9"))
                    at += 3
                names[row, size] = byte | 0x20 if ord("A") <= byte <= ord("Z") else byte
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
