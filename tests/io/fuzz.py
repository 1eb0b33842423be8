"""Fuzz the readers: `python3 dev.py fuzz --seconds 60` runs this under AddressSanitizer.

A mutated file must raise FormatError or give a valid matrix, and the outcome must not depend on where
chunks are cut or on the number of threads. What is read must also survive being written and read again.
"""

import argparse
import io
import random
import time
from collections import Counter
from contextlib import suppress
from unittest import mock

import numpy as np
import scipy.sparse as sp

import l1logreg
from l1logreg.io import limits, source
from l1logreg.io._tokenizer import Tokenizer
from l1logreg.io.faults import Fault

BANNER = b"%%MatrixMarket matrix "
SEEDS = [
    BANNER + b"coordinate real general\n% note\n3 4 4\n1 1 1.5\n3 2 -2e-3\n2 4 +7\n1 1 1D2\n",
    BANNER + b"coordinate pattern symmetric\r\n3 3 3\r\n1 1\r\n3 1\r\n3 2",
    BANNER + b"coordinate integer skew-symmetric\n9 9 2\n2 1 5\n9 3 1\n",
    BANNER + b"array real general\n2 3\n1 2\n.5\n4.\n-5e+2\n6\n",
    BANNER + b"array real symmetric\r2 2\r1\r2\r3\r",
    b"# note\n+1 qid:7 1:0.5 9:2 # text\n-1 cost:2 5: 1e-3 2:1\n0\n",
    b"1\n" * 30,  # the most rows and values for its length
    b"1 1\n" * 30,
    b"1" + b" 2:1 1:1" * 20,
]
PIECES = [
    *(bytes([c]) for c in b"\n\r \t\0\xff:#%+-.eD019,"),
    *b"qid: cost: sid: nan inf 1e400 1e-400 2147483647 2147483648 4294967297 18446744073709551617".split(),
    b"\r\n",
    b"\xef\xbb\xbf",
    b"9" * 400,
    b"0" * 1099,
]


def mutated(rng):
    text = bytearray(rng.choice(SEEDS))
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        body = min(len(text), 44) if text.startswith(BANNER) and rng.random() < 0.9 else 0
        start = rng.randint(body, len(text))
        stop = start + rng.choice([0, 0, 0, 1, 1, 4, 1000])
        copied = text[rng.randint(0, len(text)) :][: rng.randint(0, 20)]
        text[start:stop] = rng.choice([rng.choice(PIECES), rng.choice(PIECES), b"", rng.randbytes(1), copied])
    return bytes(text)


def tokenize(text):
    """Give each entry point a buffer of the exact size, so that a sanitizer sees any step past its end."""
    exact = np.frombuffer(text + b"\n", np.uint8).copy()
    for method, arguments in [
        (Tokenizer.array, ()),
        (Tokenizer.coordinate, (9, 9, False)),
        (Tokenizer.coordinate, (9, 9, True)),
        (Tokenizer.svmlight, (False, limits.MAX_COLUMNS)),
    ]:
        with suppress(Fault):
            method(Tokenizer(), exact, *arguments)


def outcome(text, chunk_bytes, n_threads):
    """Return the file as it is written again after reading, or None if it is refused."""
    written = io.BytesIO()
    with mock.patch.multiple(source, CHUNK_BYTES=chunk_bytes, _PEEK_BYTES=64):
        try:
            if text.startswith(b"%"):
                X = l1logreg.read_matrix_market(io.BytesIO(text), n_threads=n_threads)
                l1logreg.write_matrix_market(written, sp.csr_array(X) if sp.issparse(X) else X)
            else:
                X, y, costs = l1logreg.read_svmlight(
                    io.BytesIO(text), return_weights=True, n_threads=n_threads
                )
                l1logreg.write_svmlight(written, X, y, sample_weight=costs)
        except l1logreg.FormatError as error:
            assert str(error).isprintable()
            return None
    return written.getvalue()


def fuzz(seed, n_cases):
    """Run the seed's cases; return how many were read and how many refused."""
    rng, counts = random.Random(seed), Counter()
    with mock.patch.object(limits, "MAX_ROWS", 10**5):  # a valid header may ask for a long index pointer
        for _ in range(n_cases):
            text = mutated(rng)
            try:
                tokenize(text)
                tokenize(text.split(b"\n", 2)[-1])
                with mock.patch.object(limits, "MAX_COLUMNS", 10**5):
                    whole = outcome(text, 2**12, 1)
                    assert whole == outcome(text, rng.randint(1, 40), rng.choice([1, 1, 2]))
                    assert whole is None or whole == outcome(whole, 2**12, 1)
            except Exception as error:
                raise AssertionError(f"seed {seed} fails on {text!r}") from error
            counts["refused" if whole is None else "read"] += 1
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    options = parser.parse_args()
    deadline, total = time.monotonic() + options.seconds, Counter()
    while time.monotonic() < deadline:
        total += fuzz(options.seed, 200)
        options.seed += 1
    print(f"no failure: {total['read']} files read and {total['refused']} refused")
