"""Chooses the PyTorch adapter for what this run of the script is asked to do."""

from deepassay.hook.pytorch.influence import TorchInfluenceJob
from deepassay.hook.pytorch.inspection import TorchInspection
from deepassay.hook.pytorch.job import TorchJob
from deepassay.hook.pytorch.probe import TorchProbe
from deepassay.hook.pytorch.survey import TorchSurvey
from deepassay.hook.session import Adapter, Session


def attach(session: Session, _: object) -> Adapter:
    if "test_scores" in session.job:
        return TorchInfluenceJob(session)
    if session.inspects:
        return TorchInspection(session)
    return {"probe": TorchProbe, "survey": TorchSurvey, "job": TorchJob}[session.mode](session)
