"""The command line, in a process that ends with the one that started it, however that ends."""

import os
import threading

from cornhill.cli.app import main


def _end_with_parent() -> None:
    """Only the parent holds the other end of the standard input."""
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    main()
