"""`python -m l1logreg` is the `l1logreg` command."""

import sys

from .cli.main import main

if __name__ == "__main__":
    sys.exit(main())
