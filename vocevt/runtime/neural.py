"""The way in to PyTorch, which is an extra and slow to import."""

from vocevt.errors import missing_extra


def require_torch(what: str) -> None:
    """Call before importing code that uses PyTorch, in each thread that runs it. `what` names the need."""
    try:
        import torch
    except ImportError:
        raise missing_extra(what, "neural") from None
    # Threads are ours to spread: PyTorch's own would make its sums depend on their number.
    # Asking first sets up a new thread, and spares the compiled kernels that setting would drop.
    if torch.get_num_threads() != 1:
        torch.set_num_threads(1)


def device() -> str:
    """Where networks run: on a GPU if there is one."""
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
