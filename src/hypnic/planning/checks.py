"""What is checked and measured of every plan, whatever its kind."""

from hypnic.data.columns.transform import check_dataset
from hypnic.planning.catalog import Catalog
from hypnic.planning.footprint import FLOAT_BYTES
from hypnic.planning.plan import JobPlan


def check_plan(plan: JobPlan, catalog: Catalog, max_parameters: int) -> None:
    """Raise if a data set does not suit the model, or if the job would be too large."""
    for id in plan.datasets:
        check_dataset(plan.spec.transform, catalog.dataset(id).profile)
    plan.footprint().check(max_parameters)


def data_bytes(plan: JobPlan, catalog: Catalog) -> int:
    """Return the memory that the job's rows take."""
    transform = plan.spec.transform
    datasets = [catalog.dataset(id) for id in plan.datasets]
    stored_bytes = sum(dataset.size for dataset in datasets)
    if transform.scale:
        return stored_bytes
    # With no single scale to apply to each batch, the job turns all its rows into units at once.
    rows = sum(dataset.profile.rows for dataset in datasets)
    return stored_bytes + FLOAT_BYTES * transform.units * rows
