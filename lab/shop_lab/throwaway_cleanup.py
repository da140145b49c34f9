"""Remove a throwaway stack when the command that made it ends, however it ends.

This process waits on a pipe from that command. The pipe closes even under `kill -9`.
"""

import shutil
import sys
from pathlib import Path


def main(folder: Path) -> None:
    sys.stdin.read()
    from shop_ops.home import Home  # imported late, so that waiting takes little memory
    from shop_ops.stack import Stack

    Stack(Home(folder)).down()
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
