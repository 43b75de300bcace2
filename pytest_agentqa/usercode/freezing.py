"""Takes all that is alive out of the garbage collector's sight, at no cost to the project's own objects."""

import atexit
import gc
import os
import sys
from pathlib import Path
from types import ModuleType

_NOT_THE_PROJECTS = tuple(
    f"{each}{os.sep}" for each in (Path(os.__file__).parent, Path(sys.executable).parent, Path(__file__).parents[1])
)


def freeze() -> None:
    """What is frozen is never finalised, so a file that the project left open would lose its last lines.

    Thawing at exit prevents that, and can take most of a second.
    """
    gc.freeze()
    files = (vars(each).get("__file__") for each in list(sys.modules.values()) if type(each) is ModuleType)
    if any(each and not each.startswith(_NOT_THE_PROJECTS) and "-packages" not in each for each in files):
        atexit.register(gc.unfreeze)
