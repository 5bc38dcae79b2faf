"""deepassay tests deep-learning systems. This package drives its program from Python."""

from deepassay import commands
from deepassay.acceptance import accept
from deepassay.commands import diagnose
from deepassay.errors import (
    DeepassayError,
    GateFailedError,
    InputError,
    ProgramMissingError,
    RunError,
)
from deepassay.marks import mark_data, mark_evaluation, mark_model
from deepassay.program import find_program, run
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
    "commands",
    "diagnose",
    "find_program",
    "mark_data",
    "mark_evaluation",
    "mark_model",
    "run",
]
