"""`python -m floss` is the `floss` command."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # -m puts the working directory first on the path, where a user's numbers.py or pandas.py
    # would shadow the real one. It stays only if floss itself comes from there.
    if Path(sys.path[0]) == Path.cwd() != Path(__file__).parents[1]:
        del sys.path[0]

    from floss.cli import main

    sys.exit(main())
