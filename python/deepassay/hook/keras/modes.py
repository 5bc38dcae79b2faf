"""Chooses the Keras adapter for what this run of the script is asked to do."""

from typing import Any

from deepassay.hook.keras.inspection import KerasInspection
from deepassay.hook.keras.job import KerasJob
from deepassay.hook.keras.survey import KerasProbe, KerasSurvey
from deepassay.hook.session import Adapter, Session


def attach(session: Session, keras: Any) -> Adapter:
    if session.inspects:
        return KerasInspection(session, keras)
    adapter = {"probe": KerasProbe, "survey": KerasSurvey, "job": KerasJob}[session.mode]
    return adapter(session, keras)
