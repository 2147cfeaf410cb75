"""The other programs that benchmarks compare Sealane with, which `make peers` installs."""

import sys
from importlib.util import find_spec
from pathlib import Path

FOLDER = Path(__file__).parent.parent / ".peers"


def installed(module):
    """Whether a peer can be imported. If not, say so, and the benchmark goes on without it."""
    # Last on the path, so that Sealane's own dependencies win over the peers' copies.
    if str(FOLDER) not in sys.path:
        sys.path.append(str(FOLDER))
    if not (found := find_spec(module)):
        print(f"{module} is left out; install it with: make peers")
    return bool(found)
