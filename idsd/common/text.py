"""Keeps text from packets, files and settings from acting on a terminal or forging a line."""


def printable(text: str) -> str:
    """Spells out control and invisible characters, as Python would: \\n, \\x1b, \\u202e."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)
