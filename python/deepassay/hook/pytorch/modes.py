"""Attaches the observer, with the listeners for what this run of the script is asked to do."""

from collections.abc import Callable
from types import ModuleType

from deepassay.hook.pytorch.capture.best_weights import RankingJob
from deepassay.hook.pytorch.checks.influence_job import InfluenceJob
from deepassay.hook.pytorch.checks.inspection import Inspection
from deepassay.hook.pytorch.diagnosis.watch import Diagnosis
from deepassay.hook.pytorch.drivers import lightning, transformers
from deepassay.hook.pytorch.job import Job
from deepassay.hook.pytorch.observer import Observer
from deepassay.hook.pytorch.probe import Probe
from deepassay.hook.pytorch.survey import Survey
from deepassay.hook.session import Adapter, Session

_MODES: dict[str, Callable[[Observer], Adapter]] = {
    "probe": Probe,
    "survey": Survey,
    "job": Job,
    "diagnose": Diagnosis,
}


def attach(session: Session, torch: ModuleType) -> Adapter:
    if torch.__version__ < "2.1":
        session.refuse(f"it uses PyTorch {torch.__version__}, and deepassay needs 2.1 or later")
    observer = Observer(session)
    for driver in (lightning, transformers):
        driver.attach(observer)
    if "rankings" in session.job:
        return RankingJob(observer)
    if "test_scores" in session.job:
        return InfluenceJob(observer)
    return Inspection(observer) if session.inspects else _MODES[session.mode](observer)
