"""The `quantiler` command, and `python -m quantiler`."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def main() -> NoReturn:
    """Replaces this process with the command line that the package carries."""
    # Python ignores these two, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    command = Path(__file__).parent / "bin" / "quantiler"
    try:
        os.execv(command, ["quantiler", *sys.argv[1:]])
    except OSError as error:
        print(f"quantiler: cannot start {command}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
