"""``python -m pyshap``."""

import sys

from pyshap.cli import main

if __name__ == "__main__":
    sys.exit(main())
