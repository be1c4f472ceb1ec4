import unicodedata


def printable(text: object) -> str:
    """With control characters, and the stand-ins for a file name's undecodable bytes, spelt out."""
    if (plain := str(text)).isprintable():
        return plain
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in plain)


def counted(count: int, thing: str) -> str:
    plural = "matrices" if thing == "matrix" else f"{thing}s"
    return f"{count:,} {thing if count == 1 else plural}"


def tidied_label(label: str) -> str:
    """Without the invisible differences that would split one class in two."""
    return unicodedata.normalize("NFC", label).replace("\N{NO-BREAK SPACE}", " ").strip()
