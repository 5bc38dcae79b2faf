"""Chooses the PyTorch adapter for what this run of the script is asked to do."""

from deepassay.hook.session import Adapter, Session
from deepassay.hook.torch_influence import TorchInfluenceJob
from deepassay.hook.torch_inspection import TorchInspection
from deepassay.hook.torch_job import TorchJob
from deepassay.hook.torch_probe import TorchProbe
from deepassay.hook.torch_survey import TorchSurvey


def attach(session: Session, _: object) -> Adapter:
    if "test_scores" in session.job:
        return TorchInfluenceJob(session)
    if session.inspects:
        return TorchInspection(session)
    return {"probe": TorchProbe, "survey": TorchSurvey, "job": TorchJob}[session.mode](session)
