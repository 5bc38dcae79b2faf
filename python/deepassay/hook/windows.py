"""The windows of convolutions and pooling, in any framework."""

_SIZES = ("kernel_size", "pool_size", "stride", "strides")


def has_oblong_window(layer: object) -> bool:
    """Such a layer tells an image from its transpose."""
    sizes = (getattr(layer, name, None) for name in _SIZES)
    return any(isinstance(size, tuple | list) and len(set(size)) > 1 for size in sizes)
