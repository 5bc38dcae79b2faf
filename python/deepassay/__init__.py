"""deepassay tests deep-learning systems. This package drives its program from Python."""

from deepassay.acceptance import accept
from deepassay.command import diagnose, find_program, run
from deepassay.errors import (
    DeepassayError,
    GateFailedError,
    InputError,
    ProgramMissingError,
    RunError,
)
from deepassay.marks import mark_data, mark_evaluation, mark_model
from deepassay.project import Project
from deepassay.result import Result

__all__ = [
    "DeepassayError",
    "GateFailedError",
    "InputError",
    "ProgramMissingError",
    "Project",
    "Result",
    "RunError",
    "accept",
    "diagnose",
    "find_program",
    "mark_data",
    "mark_evaluation",
    "mark_model",
    "run",
]
