"""What to tell the user about a token that the tokenizer refused."""

import re

_MESSAGES = {
    "index": "index {index} is not a positive whole number",
    "row": "row {index} is beyond the {detail} rows that the size line gives",
    "column": "column {index} is beyond the {detail} columns that the size line gives",
    "feature": "index {index} is beyond the limit of {detail:,} features",
    "short entry": "the entry {line} is incomplete",
    "extra token": "{token} is an extra token after the entry",
    "pair": "{token} is not an index:value pair, or a qid:, sid: or cost: token",
    "repeated feature": "index {detail} comes twice",
    "repeated cost": "cost: comes twice",
    "negative cost": "{token} is negative",
    "long line": "the line is longer than the limit of {detail:,} bytes",
}
_LONGEST_QUOTE = 60


def quoted(text: bytes) -> str:
    """Return a file's bytes as a short quotation that is safe to print on one line."""
    return repr(text[:_LONGEST_QUOTE].decode(errors="replace") + "..." * (len(text) > _LONGEST_QUOTE))


class Fault(Exception):
    """A bad token at `offset` in a chunk of text, on the chunk's line `line` (counted from 0)."""

    def __init__(self, kind: str, line: int, text: bytes, offset: int, detail: int) -> None:
        self.line = line
        reach = 20 * _LONGEST_QUOTE
        before, after = text[max(0, offset - reach) : offset], text[offset : offset + reach]
        rest = re.split(rb"\s", after, maxsplit=1)[0]
        token = re.split(rb"\s", before)[-1] + rest
        if kind == "number":
            cause = _why_not_a_number(rest, token)
        elif kind == "target":
            cause = _why_not_a_target(token)
        elif kind == "zero index":
            cause = "index 0, but indices start at 1: the file looks zero-based"
            if b":" in token:
                cause += "; read it with zero_based=True (--zero-based)"
        else:
            whole_line = re.split(rb"[\r\n]", before)[-1] + re.split(rb"[\r\n]", after)[0]
            cause = _MESSAGES[kind].format(
                token=quoted(token), index=quoted(rest.split(b":")[0]), line=quoted(whole_line), detail=detail
            )
        super().__init__(cause)


def _why_not_a_number(number: bytes, token: bytes) -> str:
    shown = quoted(number) + (f" in {quoted(token)}" if token != number else "")
    if not number or (number.startswith(b"#") and number[1:2] != b"N"):
        return "a value is missing" + (f" in {quoted(token)}" if token else "")
    if re.fullmatch(rb"[-+]?\d{1,3}(,\d{3})+(\.\d*)?", number) and not number.lstrip(b"+-").startswith(b"0"):
        return f"{shown} has a decimal comma or thousands separators; write numbers like 1234.5"
    if re.fullmatch(rb"[-+]?\d*,\d+([eE][-+]?\d+)?", number):
        return f"{shown} has a decimal comma; write {number.replace(b',', b'.')[:_LONGEST_QUOTE].decode()}"
    if re.fullmatch(rb"(?i)#?n/?a|[-+]?nan|null|none|\?", number):
        return f"{shown} marks a missing value; every value must be a finite number"
    if re.fullmatch(rb"(?i)[-+]?(inf|infinity|(\d+\.?\d*|\.\d+)[ed]\+?\d+)", number):
        return f"{shown} is not a finite double-precision number"
    return f"{shown} is not a number"


def _why_not_a_target(token: bytes) -> str:
    if re.match(rb"(\d+|qid):", token):
        return f"the line starts with {quoted(token)}, without a target"
    if re.fullmatch(rb"\d+(,\d+)+", token):
        return f"the target {quoted(token)} has a decimal comma or several labels; a row takes one number"
    if token.startswith(b"%"):
        return f"{quoted(token)} starts a Matrix Market line, not an SVMlight one"
    return f"the target {_why_not_a_number(token, token)}"
