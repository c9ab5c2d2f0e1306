"""`python -m floss` is the `floss` command."""

import sys

from floss.cli import main

if __name__ == "__main__":
    sys.exit(main())
