"""Phrases that the readers, the commands and the page share."""


def counted(number: int, noun: str) -> str:
    """Such as "1 call", "1,200 calls" or "2 branches"."""
    plural = noun + ("es" if noun.endswith("ch") else "s")
    return f"{number:,} {noun if number == 1 else plural}"
