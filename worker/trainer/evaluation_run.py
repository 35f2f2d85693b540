"""An evaluate job's work."""

from collections.abc import Callable

import safetensors.torch
import torch
from torch import Tensor

from hypnic.data.columns.coding import log_jacobian
from hypnic.engine import evaluation
from hypnic.engine.backend import serving_kernels
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.likelihood.likelihood import Effort
from hypnic.engine.sample_checks import SampleChecks
from hypnic.engine.serving.sampling import Sampler
from hypnic.schemas.jobs import Evaluation, Metric, SampleQuality
from hypnic.schemas.options import ChosenEffort
from hypnic.store.database.tables import JobRow
from hypnic.worker.trainer.job_inputs import JobInputs
from hypnic.worker.trainer.run import Outcome, Place, Run

MOST_CLASSES = 200  # in a confusion matrix, which is part of every reply about the job

GAPS = "Some cells are missing. Leave their rows out to get a likelihood."
GREY = (
    "The model gives a probability only to rows whose intensities are all fully off or on, and these rows have others. "
    "Binarise them to get a likelihood."
)


class EvaluationRun(Run):
    def __init__(self, job: JobRow, effort: ChosenEffort, inputs: JobInputs, kernels: Kernels) -> None:
        (network, _, starts, classifier), (rows, _) = inputs.parent(), inputs.rows(job.dataset)
        self._transform, self._rows, self._checks = job.transform, rows, None
        if effort.draws:
            training = inputs.rows(effort.training, effort.training_held_out)[0] if effort.training else None
            sampler, has_ink = Sampler(serving_kernels(network), network, starts), job.transform.scale is not None
            self._checks = SampleChecks(
                sampler, effort.draws, effort.seed, rows, training, job.transform.intensities, has_ink
            )
        settings = Effort(**effort.model_dump(include=set(Effort._fields)))
        self._work = evaluation.Evaluation(kernels, network, starts, classifier, rows, settings, self._checks)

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
            rows=len(self._rows),
            **(likelihood.result(self._log_jacobians())._asdict() if likelihood else {}),
            why_no_likelihood=None if likelihood else GREY if self._rows.guesses is None else GAPS,
            error_rate=fit.label_error,
            classes=classes,
            confusion=None if confusion is None else confusion.tolist(),
            reconstruction_error=fit.reconstruction_error,
            free_energy=fit.free_energy,
            samples=SampleQuality.model_validate(self._checks.result()) if self._checks else None,
        )
        return Outcome(result)

    def _log_jacobians(self) -> Tensor:
        """They make a density over standardised units one over the user's."""
        chunks = (chunk.rows.cpu().numpy() for chunk in self._rows.chunks(self._transform.units))
        return torch.cat([torch.from_numpy(log_jacobian(self._transform, units)) for units in chunks])
