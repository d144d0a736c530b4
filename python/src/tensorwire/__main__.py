"""The `tensorwire` command. It is the C++ one, whose code is part of the native module."""

import signal
import sys

from ._loader import native


def main() -> int:
    """Runs the command with this process's arguments, and gives its exit status."""
    # Python catches one of these and ignores the other, and the command expects both to end it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return native.run_command(["tensorwire", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
