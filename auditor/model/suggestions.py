"""What a misspelt word may have meant."""

import difflib
from collections.abc import Collection


def did_you_mean(word: object, choices: Collection[str]) -> str:
    typed = str(word)[:100].lower()
    close = difflib.get_close_matches(typed, choices, n=1) or [it for it in choices if typed.startswith(it)]
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(choices)}"
