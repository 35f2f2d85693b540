"""The FastAPI application."""

from importlib.metadata import metadata

from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from hypnic.service.context import Context
from hypnic.service.http import problems
from hypnic.service.monitoring.request_log import RequestLog
from hypnic.service.routes import (
    aliases,
    curves,
    dashboard,
    datasets,
    filters,
    health,
    inference,
    job_history,
    jobs,
    keys,
    models,
    new_models,
    queue,
    users,
    workers,
)


def create_app(context: Context) -> ASGIApp:
    package = metadata("hypnic")
    app = FastAPIOffline(
        title="Hypnic",
        summary=package["Summary"],
        description="The examples suit a data set of four columns. Put your own ids for DATASET_ID and MODEL_ID.",
        version=package["Version"],
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.context = context
    problems.install(app)
    for uploads in (datasets.router, new_models.import_router):
        app.include_router(uploads, max_body_size=context.settings.max_upload_bytes)
    for routes in (jobs, job_history, models, aliases, workers, users, keys, health, dashboard):
        app.include_router(routes.router)
    for routes in (queue, curves, filters):
        app.include_router(routes.router)
    app.include_router(new_models.snapshot_router)
    for routes in (workers, users, keys):
        app.include_router(routes.admin_router)
    app.include_router(inference.calls.router)
    return RequestLog(inference.calls.before(app, context), context.metrics)
