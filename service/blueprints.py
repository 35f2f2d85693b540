"""What each kind of request would train or evaluate, and with which options. A job that cannot work is refused."""

from typing import Any

from sqlalchemy.orm import Session

from hypnic.data.columns import transform
from hypnic.data.split import default_fraction
from hypnic.errors import InvalidRequest, Mismatch, OverLimit
from hypnic.schemas.jobs import Kind
from hypnic.schemas.models import Architecture
from hypnic.schemas.options import (
    MAX_LAYERS,
    AnyJobRequest,
    ChosenOptions,
    EvaluateRequest,
    FinetuneRequest,
    Options,
    PretrainRequest,
    WakeSleepRequest,
)
from hypnic.service import defaults
from hypnic.service.defaults import Material
from hypnic.spec.layout import Profile
from hypnic.spec.transform import Transform
from hypnic.store.catalog import aliases
from hypnic.store.catalog.access import find, find_model_or_job, owned
from hypnic.store.database.tables import BlobRow, DatasetRow, JobRow, ModelRow


def draw_up(session: Session, request: AnyJobRequest, dataset: DatasetRow) -> JobRow:
    data = Profile.model_validate(dataset)
    model = None if request.model is None else aliases.resolve(session, dataset.owner_id, request.model)
    parent = None if model is None else find_model_or_job(session, dataset.owner_id, model)
    job = JobRow(dataset=dataset.id, parent=model, **parent.shape() if parent else _no_layers(data))
    if isinstance(request, EvaluateRequest):
        _evaluation(job, request, data, _training_set(session, dataset, parent))
    elif isinstance(request, FinetuneRequest):
        _finetuning(job, request, data, _material(session, request, dataset, parent, job))
    else:
        job.finetuned = False  # the classifier would no longer match the net
        job.transform = job.transform if job.label_group else job.transform.without_labels()
        if isinstance(request, PretrainRequest):
            _pretraining(job, request, data, _material(session, request, dataset, parent, job))
        else:
            _wake_sleep(job, request, _material(session, request, dataset, parent, job))
    if job.transform.gaussian and isinstance(job.options, ChosenOptions):
        job.options.precision = "float32"  # bytes cannot hold a Gaussian unit's state
    return job


def _no_layers(data: Profile) -> dict[str, Any]:
    return {"hidden": [], "label_group": False, "transform": transform.fit(data)}


def _material(
    session: Session, request: Options, dataset: DatasetRow, parent: ModelRow | JobRow | None, job: JobRow
) -> Material:
    if request.validation == dataset.id:
        raise InvalidRequest("validation: This is the training set. Give another data set, or a fraction.")
    if isinstance(request.validation, str):
        other = find(session, DatasetRow, dataset.owner_id, request.validation)
        return Material(dataset.rows, other.id, other.rows, job.transform, dataset.density)
    # Holding out more than the parent did would validate on rows that it has learned.
    usual = parent.held_out if parent and parent.dataset == dataset.id else default_fraction(dataset.rows)
    fraction = usual if request.validation is None else request.validation
    most = dataset.rows - (len(dataset.classes) or 1)  # every class keeps a row to train on
    return Material(dataset.rows, fraction, min(round(dataset.rows * fraction), most), job.transform, dataset.density)


def _pretraining(job: JobRow, request: PretrainRequest, data: Profile, material: Material) -> None:
    if job.architecture == Architecture.HELMHOLTZ:
        raise InvalidRequest("model: A Helmholtz machine has no RBM to pretrain. Train it on with a wake-sleep job.")
    if request.hidden or not request.model:
        job.label_group = request.use_labels and bool(data.classes)
        job.hidden = job.hidden + (
            request.hidden or defaults.layers(job.transform, data.rows, labelled=job.label_group)
        )
        job.transform = _with_labels(job.transform, data) if job.label_group else job.transform.without_labels()
    elif job.label_group and not request.use_labels:
        raise InvalidRequest("use_labels: The model's top RBM has labels, and cannot train on without them.")
    if len(job.hidden) > MAX_LAYERS:
        raise OverLimit(f"The model would have {len(job.hidden)} hidden layers, and the limit is {MAX_LAYERS}.")
    job.kind, job.architecture = Kind.PRETRAIN, Architecture.DBN if len(job.hidden) > 1 else Architecture.RBM
    job.options = defaults.for_pretraining(request, material, labelled=job.label_group)


def _wake_sleep(job: JobRow, request: WakeSleepRequest, material: Material) -> None:
    job.kind = Kind.WAKE_SLEEP
    if request.hidden:
        job.architecture, job.hidden = Architecture.HELMHOLTZ, request.hidden
    if job.architecture == Architecture.HELMHOLTZ:
        if request.sampler or request.gibbs_steps:
            raise InvalidRequest("A Helmholtz machine has no Gibbs chain, so it takes no sampler or gibbs_steps.")
        job.options = defaults.for_helmholtz(request, material)
    else:
        if request.samples:
            raise InvalidRequest("samples: Only a Helmholtz machine can be trained by reweighted wake-sleep.")
        job.options = defaults.for_up_down(request, material)


def _finetuning(job: JobRow, request: FinetuneRequest, data: Profile, material: Material) -> None:
    if not job.transform.classes:
        if len(data.classes) < 2:
            raise Mismatch("Finetuning needs two or more labels. Upload the data with `labels` or `label_column`.")
        job.transform = _with_labels(job.transform, data)
    job.kind, job.finetuned = Kind.FINETUNE, True
    job.options = defaults.for_finetuning(request, material, job.transform.units, job.hidden)


def _evaluation(job: JobRow, request: EvaluateRequest, data: Profile, training: tuple[str, float] | None) -> None:
    if not data.classes:
        job.transform = job.transform.without_labels()
    job.kind, job.options = Kind.EVALUATE, defaults.for_evaluation(request, job.architecture, data.rows, training)


def _training_set(session: Session, evaluated: DatasetRow, model: ModelRow | JobRow | None) -> tuple[str, float] | None:
    """What the model learned from, and the fraction held out, if the caller has it and it holds other rows."""
    if not model:
        return None
    found = session.scalar(owned(DatasetRow, evaluated.owner_id).where(DatasetRow.id == model.dataset))
    if not found or len({session.get_one(BlobRow, each.blob_id).digest for each in (found, evaluated)}) == 1:
        return None
    return found.id, model.held_out


def _with_labels(fitted: Transform, data: Profile) -> Transform:
    return fitted.model_copy(update={"classes": data.classes})
