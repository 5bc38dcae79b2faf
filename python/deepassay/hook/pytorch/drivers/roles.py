"""What a library's trainer is evaluating."""

from typing import Any


def role_in_trainer(trainer: Any) -> str:
    """Says "validation" for a set that a trainer has for its decisions, "test", or nothing."""
    if trainer is None:
        return ""
    # Lightning has a stage for the test. Hugging Face's Trainer has only its `eval_dataset`.
    return "test" if getattr(trainer, "testing", False) else "validation"
