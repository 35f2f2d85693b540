"""An evaluate job's work.

The measures of tables and of labels are imported where they are used: scikit-learn takes a second to load, which a
worker should not spend before its first job.
"""

from collections.abc import Callable

import safetensors.torch
import torch
from torch import Tensor

from hypnic.data.columns.coding import log_jacobian
from hypnic.engine.backend import serving_kernels
from hypnic.engine.evaluation import run as evaluation
from hypnic.engine.evaluation.likelihood import LikelihoodOptions
from hypnic.engine.evaluation.sample_checks import SampleChecks
from hypnic.engine.evaluation.tasks import Task
from hypnic.engine.inference.sampling import Sampler
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.rows import RowSet
from hypnic.model import Model
from hypnic.planning.kinds import EvaluatePlan
from hypnic.schemas.jobs import Evaluation, Metric, SampleQuality
from hypnic.schemas.measures import LabelQuality
from hypnic.worker.trainer.job_inputs import JobInputs
from hypnic.worker.trainer.runs.base import Outcome, Position, Run, start_run

MOST_CLASSES = 200  # in a confusion matrix, which is part of every reply about the job

GAPS = (
    "Some cells are missing, or hold a value that the model does not know, in columns where it has learned no such "
    "cell. Leave their rows out to get a likelihood."
)
GREY = (
    "The model gives a probability only to rows whose intensities are all fully off or on, and these rows have others. "
    "Binarise them to get a likelihood."
)


class EvaluationRun(Run):
    work: evaluation.Evaluation

    def __init__(self, plan: EvaluatePlan, inputs: JobInputs, kernels: Kernels) -> None:
        options = plan.options
        transform = plan.spec.transform
        parts = inputs.parent()
        network, _, clusters, classifier = parts
        rows, _ = inputs.rows(plan.dataset)

        checks = None
        table_checks = None
        other_tasks: list[Task] = []
        if options.draws:
            training = None
            if options.training:
                training, _ = inputs.rows(options.training, options.training_held_out)
            sampler = Sampler(serving_kernels(network), network, clusters)
            has_ink = transform.scale is not None
            checks = SampleChecks(sampler, options.draws, options.seed, rows, training, transform.intensities, has_ink)
            other_tasks += checks.tasks
            if plan.as_table:
                from hypnic.worker.trainer.table_checks import TableChecks

                table_checks = TableChecks(plan, inputs, Model(parts), rows, training)
                other_tasks += table_checks.tasks

        likelihood = LikelihoodOptions(**options.model_dump(include=set(LikelihoodOptions._fields)))
        self.work = evaluation.Evaluation(kernels, network, clusters, classifier, rows, likelihood, other_tasks)
        self._transform = transform
        self._rows = rows
        self._checks = checks
        self._table_checks = table_checks

    def step(self, seconds: float, record: Callable[[Metric], None]) -> Position:
        self.work.step(seconds)
        return Position(self.work.task.name)

    def checkpoint(self) -> bytes:
        return safetensors.torch.save(self.work.state())

    def restore(self, checkpoint: bytes) -> None:
        self.work.restore(safetensors.torch.load(checkpoint))

    def outcome(self) -> Outcome:
        fit = self.work.fit()
        likelihood = self.work.likelihood
        classes = self._transform.classes
        confusion = self.work.confusion() if len(classes) <= MOST_CLASSES else None
        result = Evaluation(
            rows=len(self._rows),
            **(likelihood.result(self._log_jacobians())._asdict() if likelihood else {}),
            why_no_likelihood=None if likelihood else self._why_no_likelihood(),
            error_rate=fit.label_error,
            classes=classes,
            confusion=None if confusion is None else confusion.tolist(),
            reconstruction_error=fit.reconstruction_error,
            free_energy=fit.free_energy,
            labels=None if confusion is None else self._label_quality(),
            samples=SampleQuality.model_validate(self._checks.result()) if self._checks else None,
            table=self._table_checks.result() if self._table_checks else None,
        )
        return Outcome(result)

    def _label_quality(self) -> LabelQuality:
        from hypnic.measures.labels import Answers, label_quality

        def answers(rows: RowSet, said: Tensor) -> Answers:
            labels = rows.labels_at(rows.indices)
            assert labels is not None
            return Answers(labels.cpu().numpy(), rows.row_weights.cpu().numpy(), said.cpu().numpy())

        choices = answers(*self.work.choices())
        probabilities = answers(*self.work.probabilities())
        return label_quality(self._transform.classes, choices, probabilities)

    def _why_no_likelihood(self) -> str:
        return GREY if self._rows.guesses is None else GAPS

    def _log_jacobians(self) -> Tensor:
        """Return each row's term that turns a density over standardised units into one over the user's columns."""
        chunks = (chunk.units.cpu().numpy() for chunk in self._rows.chunks(self._transform.units))
        return torch.cat([torch.from_numpy(log_jacobian(self._transform, units)) for units in chunks])


@start_run.register
def _evaluate(plan: EvaluatePlan, inputs: JobInputs, kernels: Kernels) -> Run:
    return EvaluationRun(plan, inputs, kernels)
