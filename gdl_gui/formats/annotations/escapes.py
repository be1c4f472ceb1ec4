"""A reversible spelling for text that XML, CSV or HTML cannot hold as it is."""

import re

_UNWRITABLE = r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
# Readers trim the ends of a value, and would take a literal \u0041 for an escape.
_NEEDS_ESCAPE = re.compile(_UNWRITABLE + r"|\A\s|\s\Z|\\(?=u[0-9a-f]{4})")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})")


def escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
