"""A pretrain, wake-sleep or finetune job's work."""

from collections.abc import Callable
from typing import Any, cast

from hypnic.engine.chains.clusters import Clusters
from hypnic.engine.families.classifier import Classifier
from hypnic.engine.families.dbn import DBN
from hypnic.engine.families.helmholtz import Helmholtz
from hypnic.engine.kernels.plain import Kernels
from hypnic.engine.optimisers import OPTIMISERS
from hypnic.engine.rows import RowSet
from hypnic.engine.training.recipe import Recipe, Schedule
from hypnic.engine.training.run import Epoch, Training
from hypnic.engine.training.stages.backpropagation import Backpropagation
from hypnic.engine.training.stages.dbn import pretraining, up_down
from hypnic.engine.training.stages.stage import Stage
from hypnic.engine.training.stages.wake_sleep import WakeSleep
from hypnic.model import file as model_file
from hypnic.model.parts import Parts, architecture_of, untrained_network
from hypnic.planning.kinds import FinetunePlan, PretrainPlan, WakeSleepPlan
from hypnic.planning.plan import TrainingPlan
from hypnic.schemas.jobs import Metric
from hypnic.schemas.options import ChosenTrainingOptions, Ramp, Steps
from hypnic.spec.transform import Transform
from hypnic.worker.trainer.job_inputs import JobInputs
from hypnic.worker.trainer.runs.base import Outcome, Position, Run, start_run


class TrainingRun(Run):
    work: Training

    def __init__(
        self, plan: TrainingPlan, inputs: JobInputs, stages: list[Stage], parent_clusters: Clusters | None = None
    ) -> None:
        rows, validation = inputs.rows(plan.dataset, plan.held_out)
        if plan.other_dataset:
            validation, _ = inputs.rows(plan.other_dataset)
        self._transform = plan.spec.transform
        self._parent_clusters = parent_clusters
        self.work = Training(stages, _recipe(plan.options, self._transform), rows, validation)

    def step(self, seconds: float, record: Callable[[Metric], None]) -> Position:
        ended = self.work.step(seconds)
        if ended:
            record(_metric(ended))
            return Position(ended.stage, ended.number, ended.ends_stage)
        return Position(self.work.stage.name, self.work.epoch)

    def checkpoint(self) -> bytes:
        return model_file.write(self._model(self.work.probe), self.work.state())

    def restore(self, checkpoint: bytes) -> None:
        self.work.restore(model_file.read_checkpoint(checkpoint))

    def outcome(self) -> Outcome:
        return Outcome(self.work.epoch_kept, model_file.write(self._model(self.work.rows)))

    def _model(self, rows: RowSet) -> Parts:
        """Return the model as far as it has been trained. Its chains will start from clusters of these rows."""
        stage = self.work.latest_stage
        transform = self._transform if stage.labelled else self._transform.without_labels()
        return Parts(stage.network, transform, stage.clusters(rows) or self._parent_clusters, stage.classifier)


@start_run.register
def _pretrain(plan: PretrainPlan, inputs: JobInputs, kernels: Kernels) -> Run:
    architecture = architecture_of(plan.spec)
    if plan.parent is None:
        network = DBN.random(architecture, plan.options.seed, inputs.device)
        return TrainingRun(plan, inputs, pretraining(network, kernels))

    network = cast(DBN, inputs.parent().network)
    trained = len(network.layers)
    if trained < len(architecture.hidden):
        network = network.under(DBN.random(architecture.above(trained), plan.options.seed, inputs.device))
    return TrainingRun(plan, inputs, pretraining(network, kernels, trained))


@start_run.register
def _wake_sleep(plan: WakeSleepPlan, inputs: JobInputs, kernels: Kernels) -> Run:
    is_new = plan.parent is None
    network = untrained_network(plan.spec, plan.options.seed, inputs.device) if is_new else inputs.parent().network
    if isinstance(network, DBN):
        return TrainingRun(plan, inputs, up_down(network, kernels))
    stage = WakeSleep(cast(Helmholtz, network), kernels, plan.options.samples or 1, fresh=is_new)
    return TrainingRun(plan, inputs, [stage])


@start_run.register
def _finetune(plan: FinetunePlan, inputs: JobInputs, kernels: Kernels) -> Run:
    options = plan.options
    parent = inputs.parent()
    classifier = parent.classifier or Classifier.on(parent.network, len(plan.spec.transform.classes))
    stage = Backpropagation(parent.network, classifier, kernels, options.input_dropout or 0, options.dropout or 0)
    return TrainingRun(plan, inputs, [stage], parent.clusters)


def _recipe(options: ChosenTrainingOptions, transform: Transform) -> Recipe:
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
        optimiser=OPTIMISERS[options.optimizer],
        # Sharing strength changes what a rate does, and momentum's rates must keep their meaning.
        ordered=transform.ordered_spans if options.optimizer == "adam" else (),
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
