"""Calls a marked model of any framework."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from deepassay.arrays import Array, to_array
from deepassay.hook.containers import count_rows


def inputs_of(x: Any) -> list[Any]:
    """A dict or a tuple of arrays holds several inputs. A list holds rows."""
    if isinstance(x, Mapping):
        return [x[key] for key in sorted(x)]
    is_several = isinstance(x, tuple) and all(count_rows(part) for part in x)
    return list(x) if is_several else [x]


def joined_like(x: Any, inputs: Sequence[Any]) -> Any:
    if isinstance(x, Mapping):
        return dict(zip(sorted(x), inputs, strict=True))
    return inputs[0] if inputs_of(x)[0] is x else tuple(inputs)


def outputs_of(model: Any, x: Any) -> Array:
    torch = sys.modules.get("torch")
    with contextlib.ExitStack() as stack:
        if torch is not None and isinstance(model, torch.nn.Module):
            stack.enter_context(torch.no_grad())
            model.eval()
            inputs = inputs_of(x)
            if (parameter := next(model.parameters(), None)) is not None:
                inputs = [torch.as_tensor(part, device=parameter.device) for part in inputs]
            x = joined_like(x, inputs)
            output = model(**x) if isinstance(x, dict) else model(*inputs)
        else:
            output = model(x) if callable(model) else model.predict(x)
        output = getattr(output, "logits", output)
        return to_array(output.astype("float32") if "bfloat" in type_of(output) else output)


def type_of(values: Any) -> str:
    """Names the type of the elements, for an array that can be cast as NumPy's are."""
    return str(values.dtype) if hasattr(values, "astype") and hasattr(values, "dtype") else ""


def last_function(outputs: Array) -> str | None:
    """Says from the outputs' values whether the model ends in a softmax or a sigmoid."""
    rows = outputs.reshape(len(outputs), -1)
    if rows.min() < 0 or rows.max() > 1:
        return None
    return "softmax" if rows.shape[1] > 1 and np.allclose(rows.sum(1), 1, atol=1e-2) else "sigmoid"
