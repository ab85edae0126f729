"""The program `scpotency`, and `python -m scpotency`."""

import gc
import signal


def main() -> None:
    """Run the command line as a process of its own."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A shell's background job ignores Ctrl-C.
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Until a command has files to clean up, just end.
    gc.disable()  # Until the command has been imported.
    from . import _cli

    _cli.main()
    gc.freeze()  # Python would search everything for garbage before it ends.


if __name__ == "__main__":
    main()
