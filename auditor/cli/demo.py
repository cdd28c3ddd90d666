import gc
import importlib.util
import signal

import click

from auditor.model.errors import AuditorError


@click.command
@click.option("--keep", is_flag=True, help="Leaves it all up until Ctrl-C.")
def demo(keep: bool) -> None:
    """Show the main job on a throwaway local control plane.

    The first run downloads etcd and Kubernetes from conda-forge into your cache.

    \b
    Example:
      auditor demo --keep
    """
    if not all(map(importlib.util.find_spec, ("rattler", "cryptography"))):
        raise AuditorError("the demo needs the `demo` extra; in a clone, run: pip install '.[demo]'")
    from auditor.sandbox.story import tell

    gc.enable()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the control plane is stopped too
    try:
        tell(keep=keep)
    except RuntimeError as error:
        raise AuditorError(*str(error).splitlines()) from None
