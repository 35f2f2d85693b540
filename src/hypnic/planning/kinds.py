"""Each kind of job's plan, and how it is made from a request. A job that cannot work is refused here."""

from contextlib import suppress
from dataclasses import replace
from functools import singledispatch
from typing import Annotated, Literal

from pydantic import Field

from hypnic.data.columns import transform as transforms
from hypnic.data.spelling import listed, shown
from hypnic.data.split import default_fraction
from hypnic.data.writers.rows import label_name
from hypnic.errors import InvalidRequest, Mismatch, NotFound, OverLimit
from hypnic.planning import defaults
from hypnic.planning.catalog import Catalog, DatasetEntry, ModelEntry
from hypnic.planning.defaults import DataSummary
from hypnic.planning.footprint import Footprint
from hypnic.planning.plan import JobPlan, TrainingPlan
from hypnic.schemas.jobs import EvaluateRequest, FinetuneRequest, JobRequest, Kind, PretrainRequest, WakeSleepRequest
from hypnic.schemas.options import MAX_LAYERS, ChosenEvaluationOptions, TrainingOptions
from hypnic.spec.layout import position_in_file
from hypnic.spec.model import Family, ModelSpec
from hypnic.spec.transform import Transform

BERNOULLI = "bernoulli"  # the kind of a new model's hidden units, and the only one that can be finetuned


@singledispatch
def make_plan(request: JobRequest, catalog: Catalog) -> JobPlan:
    """Return the plan for a request, from the function that is registered for the request's class."""
    raise NotImplementedError(type(request))


class PretrainPlan(TrainingPlan):
    """Train the layers that the parent lacks, one after another. If it lacks none, train its top RBM on."""

    kind: Literal[Kind.PRETRAIN] = Kind.PRETRAIN

    def footprint(self) -> Footprint:
        weight_copies = 1 if self.parent is None else 2  # a new net goes up and down by the same weights
        return replace(super().footprint(), weight_copies=weight_copies, stages=len(self.spec.hidden))


@make_plan.register
def _plan_pretraining(request: PretrainRequest, catalog: Catalog) -> PretrainPlan:
    dataset = catalog.dataset(request.dataset)
    parent = None if request.model is None else catalog.model(request.model)
    transform = parent.spec.transform if parent else transforms.fit(dataset.profile)
    data = _summarise(request, catalog, dataset, parent, transform)

    if parent and parent.spec.family == Family.HELMHOLTZ:
        raise InvalidRequest("model: A Helmholtz machine has no RBM to pretrain. Train it on with a wake-sleep job.")
    if parent and not request.hidden:
        if parent.spec.label_group and not request.use_labels:
            raise InvalidRequest("use_labels: The model's top RBM has labels, and cannot train on without them.")
        spec = parent.spec.without_classifier()
    else:
        classes = dataset.profile.classes if request.use_labels else []
        new_layers = request.hidden or defaults.layers(data, labelled=bool(classes))
        hidden = [*parent.spec.hidden, *new_layers] if parent else new_layers
        spec = ModelSpec(
            family=Family.DBN if len(hidden) > 1 else Family.RBM,
            hidden=hidden,
            hidden_kind=parent.spec.hidden_kind if parent else BERNOULLI,
            label_group=bool(classes),
            transform=transform,
        )
        spec = spec.with_classes(classes, dataset.label_column if classes else None)
    if len(spec.hidden) > MAX_LAYERS:
        raise OverLimit(f"The model would have {len(spec.hidden)} hidden layers, and the limit is {MAX_LAYERS}.")

    options = defaults.for_pretraining(request, data, labelled=spec.label_group)
    return PretrainPlan(dataset=dataset.id, parent=parent.id if parent else None, spec=spec, options=options)


class WakeSleepPlan(TrainingPlan):
    """Train all layers together: a Helmholtz machine by wake-sleep, and any other model by up-down."""

    kind: Literal[Kind.WAKE_SLEEP] = Kind.WAKE_SLEEP


@make_plan.register
def _plan_wake_sleep(request: WakeSleepRequest, catalog: Catalog) -> WakeSleepPlan:
    dataset = catalog.dataset(request.dataset)
    parent = None if request.model is None else catalog.model(request.model)
    if parent:
        spec = parent.spec.without_classifier()
    else:
        assert request.hidden  # the request has either a model or hidden layers
        transform = transforms.fit(dataset.profile).without_labels()
        spec = ModelSpec(family=Family.HELMHOLTZ, hidden=request.hidden, transform=transform)
    data = _summarise(request, catalog, dataset, parent, spec.transform)

    if spec.family == Family.HELMHOLTZ:
        if request.sampler or request.gibbs_steps:
            raise InvalidRequest("A Helmholtz machine has no Gibbs chain, so it takes no sampler or gibbs_steps.")
        options = defaults.for_helmholtz(request, data)
    else:
        if request.samples:
            raise InvalidRequest("samples: Only a Helmholtz machine can be trained by reweighted wake-sleep.")
        options = defaults.for_up_down(request, data)
    return WakeSleepPlan(dataset=dataset.id, parent=parent.id if parent else None, spec=spec, options=options)


class FinetunePlan(TrainingPlan):
    """Train the parent's classifier by backpropagation, giving it one if it has none."""

    kind: Literal[Kind.FINETUNE] = Kind.FINETUNE


@make_plan.register
def _plan_finetuning(request: FinetuneRequest, catalog: Catalog) -> FinetunePlan:
    dataset = catalog.dataset(request.dataset)
    parent = catalog.model(request.model)
    if parent.spec.hidden_kind != BERNOULLI:
        raise Mismatch(f"model: Finetuning needs Bernoulli hidden units, and these are {parent.spec.hidden_kind}.")
    data = _summarise(request, catalog, dataset, parent, parent.spec.transform)

    spec = parent.spec.model_copy(update={"finetuned": True})
    if not spec.transform.classes:
        if len(dataset.profile.classes) < 2:
            raise Mismatch("Finetuning needs two or more labels. Upload the data with `labels` or `label_column`.")
        spec = spec.with_classes(dataset.profile.classes, dataset.label_column)

    options = defaults.for_finetuning(request, data, spec.hidden)
    return FinetunePlan(dataset=dataset.id, parent=parent.id, spec=spec, options=options)


class EvaluatePlan(JobPlan):
    """Measure the parent on the data set."""

    kind: Literal[Kind.EVALUATE] = Kind.EVALUATE
    options: ChosenEvaluationOptions
    as_table: bool = False
    """Whether the samples also get the measures of a table."""
    target_column: int | None = None
    """The position of the target among the model's columns. Without one, the target is the label."""

    @property
    def other_dataset(self) -> str | None:
        return self.options.training

    def footprint(self) -> Footprint:
        return Footprint(
            weights=self.spec.weight_count,
            weight_copies=3 if self.spec.finetuned else 2,
            batch_states=self.options.chains * sum(self.spec.layer_sizes),
            batch_options="chains",
            stages=0,
        )


@make_plan.register
def _plan_evaluation(request: EvaluateRequest, catalog: Catalog) -> EvaluatePlan:
    dataset = catalog.dataset(request.dataset)
    model = catalog.model(request.model)
    spec = model.spec if dataset.profile.classes else model.spec.with_classes([])

    options = defaults.for_evaluation(request, spec.family, dataset.profile.rows)
    if options.draws and _can_compare_with_training_set(model, dataset, catalog):
        options.training = model.dataset
        options.training_held_out = model.held_out

    target_column = None
    if request.target is not None:
        if not options.draws:
            raise InvalidRequest("target: Trees learn it from samples, so `draws` cannot be 0.")
        target_column = _target_column(request.target, spec.transform)
    as_table = options.draws > 0 and (request.target is not None or _has_unlike_columns(spec.transform))
    return EvaluatePlan(
        dataset=dataset.id, parent=model.id, spec=spec, options=options, as_table=as_table, target_column=target_column
    )


AnyPlan = Annotated[PretrainPlan | WakeSleepPlan | FinetunePlan | EvaluatePlan, Field(discriminator="kind")]


def _summarise(
    asked: TrainingOptions, catalog: Catalog, dataset: DatasetEntry, parent: ModelEntry | None, transform: Transform
) -> DataSummary:
    """Choose a training job's validation rows, and return what its defaults depend on."""
    profile = dataset.profile
    validation = asked.validation
    if validation == dataset.id:
        raise InvalidRequest("validation: This is the training set. Give another data set, or a fraction.")
    if validation is None:
        # Holding out more than the parent did would validate on rows that it has learned.
        validation = parent.held_out if parent and parent.dataset == dataset.id else default_fraction(profile.rows)

    if isinstance(validation, str):
        validation_rows = catalog.dataset(validation).profile.rows
    else:
        most = profile.rows - max(len(profile.classes), 1)  # every class keeps a row to train on
        validation_rows = min(round(profile.rows * validation), most)
    return DataSummary(profile.rows, validation, validation_rows, transform, profile.density)


def _has_unlike_columns(transform: Transform) -> bool:
    """Return whether the columns differ in what they hold, as pixels, letters, genotypes and plain bits do not."""
    return len(transform.row_shape) == 1 and (len(transform.kinds) > 1 or transform.columns == 1)


def column_keys(transform: Transform) -> list[str | int]:
    """Return what options call each of a model's columns: its name, or its position in a file with no header."""
    if transform.column_names:
        return list(transform.column_names)
    return [position_in_file(column, transform.other_columns) for column in range(transform.columns)]


def _target_column(target: str | int, transform: Transform) -> int | None:
    """Return the target's position among the model's columns, or None for the label."""
    if transform.classes and target == label_name(transform):
        return None
    keys = column_keys(transform)
    spelled = [str(key) for key in keys]
    if str(target) not in spelled:
        advice = " To predict the label, give no target." if transform.classes else ""
        raise InvalidRequest(f"target: The model has no column {shown(target)}. It has {listed(keys)}.{advice}")
    return spelled.index(str(target))


def _can_compare_with_training_set(model: ModelEntry, evaluated: DatasetEntry, catalog: Catalog) -> bool:
    """Return whether the user still has the model's training set, and it holds other rows than those evaluated."""
    with suppress(NotFound):
        return model.dataset is not None and catalog.dataset(model.dataset).digest != evaluated.digest
    return False
