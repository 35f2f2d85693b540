"""A pretrain, wake-sleep or finetune job's work."""

from collections.abc import Callable
from typing import Any, cast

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
from hypnic.engine.starts import Starts, find_starts
from hypnic.engine.training import Epoch, Training
from hypnic.model_file import Parts
from hypnic.planning.kinds import FinetunePlan, PretrainPlan, WakeSleepPlan
from hypnic.planning.plan import TrainingPlan
from hypnic.schemas.jobs import Metric
from hypnic.schemas.options import ChosenTrainingOptions, Ramp, Steps
from hypnic.spec.model import Family
from hypnic.worker.trainer.job_inputs import JobInputs
from hypnic.worker.trainer.runs.base import Outcome, Position, Run, start_run


class TrainingRun(Run):
    def __init__(
        self, plan: TrainingPlan, inputs: JobInputs, stages: list[Stage], parent_starts: Starts | None = None
    ) -> None:
        rows, validation = inputs.rows(plan.dataset, plan.held_out)
        if plan.other_dataset:
            validation, _ = inputs.rows(plan.other_dataset)
        self._transform = plan.spec.transform
        self._parent_starts = parent_starts
        self._training = Training(stages, _recipe(plan.options), rows, validation)

    @property
    def finished(self) -> bool:
        return self._training.finished

    @property
    def fraction_done(self) -> float:
        return self._training.fraction_done

    def step(self, seconds: float, record: Callable[[Metric], None]) -> Position:
        ended = self._training.step(seconds)
        if ended:
            record(_metric(ended))
            return Position(ended.stage, ended.number, ended.ends_stage)
        return Position(self._training.stage.name, self._training.epoch)

    def checkpoint(self) -> bytes:
        return model_file.write(self._model(self._training.probe), self._training.state())

    def restore(self, checkpoint: bytes) -> None:
        self._training.restore(model_file.read_checkpoint(checkpoint))

    def outcome(self) -> Outcome:
        return Outcome(self._training.epoch_kept, model_file.write(self._model(self._training.rows)))

    def _model(self, rows: Rows) -> Parts:
        """Return the model as far as it has been trained. Its chains will start from clusters of these rows."""
        stage = self._training.latest_stage
        network = stage.network
        if isinstance(stage, Backpropagation):
            return Parts(network, self._transform, self._parent_starts, stage.classifier)
        starts = find_starts(stage.kernels, network, rows) if isinstance(network, DBN) else None
        return Parts(network, self._transform if network.classes else self._transform.without_labels(), starts)


@start_run.register
def _pretrain(plan: PretrainPlan, inputs: JobInputs, kernels: Kernels) -> Run:
    spec = plan.spec
    classes = len(spec.transform.classes)
    if plan.parent is None:
        network = DBN.random(spec.transform.units, spec.hidden, classes, plan.options.seed, inputs.device)
        network = network.of_kinds(spec.transform.gaussian, spec.transform.groups)
        return TrainingRun(plan, inputs, pretraining(network, kernels))

    network = cast(DBN, inputs.parent().network)
    trained = len(network.layers)
    new_layers = spec.hidden[trained:]
    if new_layers:
        top = DBN.random(spec.hidden[trained - 1], new_layers, classes, plan.options.seed, inputs.device)
        network = network.under(top)
    return TrainingRun(plan, inputs, pretraining(network, kernels, trained))


@start_run.register
def _wake_sleep(plan: WakeSleepPlan, inputs: JobInputs, kernels: Kernels) -> Run:
    spec = plan.spec
    if spec.family != Family.HELMHOLTZ:
        return TrainingRun(plan, inputs, up_down(cast(DBN, inputs.parent().network), kernels))

    if plan.parent is None:
        machine = Helmholtz.random(spec.transform.units, spec.hidden, plan.options.seed, inputs.device)
        machine = machine.of_kinds(spec.transform.gaussian, spec.transform.groups)
    else:
        machine = cast(Helmholtz, inputs.parent().network)
    stage = WakeSleep(machine, kernels, plan.options.samples or 1, fresh=plan.parent is None)
    return TrainingRun(plan, inputs, [stage])


@start_run.register
def _finetune(plan: FinetunePlan, inputs: JobInputs, kernels: Kernels) -> Run:
    options = plan.options
    parent = inputs.parent()
    classifier = parent.classifier or Classifier.on(parent.network, len(plan.spec.transform.classes))
    stage = Backpropagation(parent.network, classifier, kernels, options.input_dropout or 0, options.dropout or 0)
    return TrainingRun(plan, inputs, [stage], parent.starts)


def _recipe(options: ChosenTrainingOptions) -> Recipe:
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
    if isinstance(option, Ramp):
        return Schedule(option.ramp, ramp=True)
    return Schedule({1: option})


def _metric(epoch: Epoch) -> Metric:
    training = epoch.training.free_energy
    validation = epoch.validation.free_energy if epoch.validation else None
    gap = None if validation is None or training is None else validation - training
    return Metric.model_validate(vars(epoch) | {"epoch": epoch.number, "free_energy_gap": gap})
