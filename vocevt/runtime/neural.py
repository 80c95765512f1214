"""The way in to PyTorch, which is an extra and slow to import."""

from vocevt.errors import missing_extra


def require_torch(what: str) -> None:
    """Import PyTorch and limit it to one thread. Call it in each thread that uses it; `what` names the need."""
    try:
        import torch
    except ImportError:
        raise missing_extra(what, "neural") from None
    # With PyTorch's threads, its sums would depend on their number.
    # Asking first sets up a new thread, and spares the compiled kernels that setting would drop.
    if torch.get_num_threads() != 1:
        torch.set_num_threads(1)


def device() -> str:
    """Where networks run: on a GPU if there is one."""
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
