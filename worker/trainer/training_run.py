"""A pretrain, wake-sleep or finetune job's work."""

from collections.abc import Callable
from typing import Any

from hypnic import model_file
from hypnic.engine.classifier import Classifier
from hypnic.engine.dbn import DBN
from hypnic.engine.helmholtz import Helmholtz
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.recipe import Recipe, Schedule
from hypnic.engine.rows import Rows
from hypnic.engine.stages.backpropagation import Backpropagation
from hypnic.engine.stages.dbn import pretraining, up_down
from hypnic.engine.stages.stage import Stage
from hypnic.engine.stages.wake_sleep import WakeSleep
from hypnic.engine.starts import find_starts
from hypnic.engine.training import Epoch, Training
from hypnic.model_file import Parts
from hypnic.schemas.jobs import Kind, Metric
from hypnic.schemas.options import ChosenOptions, Ramp, Steps
from hypnic.store.database.tables import JobRow
from hypnic.worker.trainer.job_inputs import JobInputs
from hypnic.worker.trainer.run import Outcome, Place, Run


class TrainingRun(Run):
    def __init__(self, job: JobRow, options: ChosenOptions, inputs: JobInputs, kernels: Kernels) -> None:
        rows, validation = inputs.rows(job.dataset, options.fraction_held_out)
        if isinstance(options.validation, str):
            validation, _ = inputs.rows(options.validation)
        parent = inputs.parent() if job.parent else None
        self._transform, self._parent_starts = job.transform, parent and parent.starts
        self._training = Training(_stages(job, options, parent, rows, kernels), _recipe(options), rows, validation)

    @property
    def finished(self) -> bool:
        return self._training.finished

    @property
    def fraction_done(self) -> float:
        return self._training.fraction_done

    def step(self, seconds: float, record: Callable[[Metric], None]) -> Place:
        if ended := self._training.step(seconds):
            record(_metric(ended))
            return Place(ended.stage, ended.number, ended.ends_stage)
        return Place(self._training.stage.name, self._training.epoch)

    def checkpoint(self) -> bytes:
        return model_file.write(self._model(self._training.probe), self._training.state())

    def restore(self, checkpoint: bytes) -> None:
        self._training.restore(model_file.read_checkpoint(checkpoint))

    def outcome(self) -> Outcome:
        return Outcome(self._training.epoch_kept, model_file.write(self._model(self._training.rows)))

    def _model(self, rows: Rows) -> Parts:
        """As far as it has been trained. Its chains will start from clusters of these rows."""
        stage, network = self._training.latest_stage, self._training.latest_stage.network
        if isinstance(stage, Backpropagation):
            return Parts(network, self._transform, self._parent_starts, stage.classifier)
        starts = find_starts(stage.kernels, network, rows) if isinstance(network, DBN) else None
        return Parts(network, self._transform if network.classes else self._transform.without_labels(), starts)


def _stages(job: JobRow, options: ChosenOptions, parent: Parts | None, rows: Rows, kernels: Kernels) -> list[Stage]:
    transform, device = job.transform, rows.values.device
    units, kinds, classes = transform.units, (transform.gaussian, transform.groups), len(transform.classes)
    network, samples = parent and parent.network, options.samples or 1
    if parent and job.kind == Kind.FINETUNE:
        classifier = parent.classifier or Classifier.on(parent.network, classes)
        return [Backpropagation(parent.network, classifier, kernels, options.input_dropout or 0, options.dropout or 0)]
    if isinstance(network, Helmholtz):
        return [WakeSleep(network, kernels, samples, fresh=False)]
    if isinstance(network, DBN):
        if job.kind == Kind.WAKE_SLEEP:
            return up_down(network, kernels)
        trained = len(network.layers)
        if added := job.hidden[trained:]:
            network = network.under(DBN.random(job.hidden[trained - 1], added, classes, options.seed, device))
        return pretraining(network, kernels, trained)
    if job.kind == Kind.WAKE_SLEEP:
        machine = Helmholtz.random(units, job.hidden, options.seed, device).of_kinds(*kinds)
        return [WakeSleep(machine, kernels, samples, fresh=True)]
    return pretraining(DBN.random(units, job.hidden, classes, options.seed, device).of_kinds(*kinds), kernels)


def _recipe(options: ChosenOptions) -> Recipe:
    return Recipe(
        epochs=options.epochs,
        batch_size=options.batch_size,
        learning_rate=_schedule(options.learning_rate),
        momentum=_schedule(options.momentum),
        weight_decay=_schedule(options.weight_decay),
        gibbs_steps=_schedule(options.gibbs_steps or 1),
        persistent=options.sampler == "pcd",
        centering=bool(options.centering),
        seed=options.seed,
        keep_best=options.keep == "best",
        patience=options.patience,
    )


def _schedule(option: float | Steps[Any] | Ramp[Any]) -> Schedule:
    if isinstance(option, Steps):
        return Schedule(option.steps)
    return Schedule(option.ramp, ramp=True) if isinstance(option, Ramp) else Schedule({1: option})


def _metric(epoch: Epoch) -> Metric:
    validation, training = epoch.validation and epoch.validation.free_energy, epoch.training.free_energy
    gap = None if validation is None or training is None else validation - training
    return Metric.model_validate(vars(epoch) | {"epoch": epoch.number, "free_energy_gap": gap})
