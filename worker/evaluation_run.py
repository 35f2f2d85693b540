"""An evaluate job's work."""

from collections.abc import Callable

import safetensors.torch

from hypnic.engine import evaluation
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.likelihood import Effort
from hypnic.schemas.jobs import Evaluation, Metric
from hypnic.schemas.options import ChosenEffort
from hypnic.store.tables import JobRow
from hypnic.worker.job_inputs import JobInputs
from hypnic.worker.run import Outcome, Place, Run

MOST_CLASSES = 200  # in a confusion matrix, which is part of every reply about the job

NOT_BINARY = (
    "The model gives a probability only to rows whose cells are all {low:g} or {high:g}, and these rows have others. "
    "Binarise them to get a likelihood."
)


class EvaluationRun(Run):
    def __init__(self, job: JobRow, effort: ChosenEffort, inputs: JobInputs, kernels: Kernels) -> None:
        (network, _, starts, classifier), (rows, _) = inputs.parent(), inputs.rows(job.dataset)
        self._work = evaluation.Evaluation(
            kernels, network, starts, classifier, rows, Effort(**effort.model_dump(include=set(Effort._fields)))
        )
        self._transform, self._rows = job.transform, len(rows)

    @property
    def finished(self) -> bool:
        return self._work.finished

    @property
    def fraction_done(self) -> float:
        return self._work.fraction_done

    def step(self, seconds: float, record: Callable[[Metric], None]) -> Place:
        self._work.step()
        return Place(self._work.task.name)

    def checkpoint(self) -> bytes:
        return safetensors.torch.save(self._work.state())

    def restore(self, checkpoint: bytes) -> None:
        self._work.restore(safetensors.torch.load(checkpoint))

    def outcome(self) -> Outcome:
        fit, likelihood, classes = self._work.fit(), self._work.likelihood, self._transform.classes
        confusion = self._work.confusion() if len(classes) <= MOST_CLASSES else None
        result = Evaluation(
            rows=self._rows,
            **(likelihood.result()._asdict() if likelihood else {}),
            why_no_likelihood=None if likelihood else NOT_BINARY.format(**dict(self._transform)),
            error_rate=fit.label_error,
            classes=classes,
            confusion=None if confusion is None else confusion.tolist(),
            reconstruction_error=fit.reconstruction_error,
            free_energy=fit.free_energy,
        )
        return Outcome(result)
