"""Users' text, made safe for a terminal."""


def printable(text: str) -> str:
    """The text on one line, with control characters spelt out so that it cannot drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
