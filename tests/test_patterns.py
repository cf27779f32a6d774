"""Regular expressions that every supported Python matches alike."""

import re
from pathlib import Path

import threadview

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_group_has_a_possessive_quantifier():
    """Before Python 3.11.5 such a group can fail to match. Write `(?>(?:...)*)` for `(?:...)*+`."""
    found = [
        f"{path.name}:{number}"
        for path in Path(threadview.__file__).parent.rglob("*.py")
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if POSSESSIVE_GROUP.search(line)
    ]
    assert found == []
