"""``python -m anabranch``, which is the same as the command."""

import sys

from _anabranch_command import main

if __name__ == "__main__":
    sys.exit(main())
