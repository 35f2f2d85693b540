"""The FastAPI application."""

from importlib.metadata import metadata

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from hypnic.service.context import Context
from hypnic.service.http import problems
from hypnic.service.http.bodies import BodyLimitProblemMiddleware, DrainMiddleware
from hypnic.service.monitoring.request_log import RequestLogMiddleware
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
from hypnic.service.serving.shortcut import ShortcutMiddleware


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
    problems.add_handlers(app)
    app.add_middleware(BodyLimitProblemMiddleware)
    _add_routes(app, context.settings.max_upload_bytes)

    # These go around FastAPI's own middleware, which the shortcut skips. So the log also sees unhandled errors.
    shortcut = ShortcutMiddleware(app, inference.router.routes)
    return RequestLogMiddleware(DrainMiddleware(shortcut), context.metrics)


def _add_routes(app: FastAPI, max_upload_bytes: int) -> None:
    """Add the routes, in the order in which /docs lists them."""
    for router in (datasets.router, new_models.import_router):
        app.include_router(router, max_body_size=max_upload_bytes)
    for module in (jobs, job_history, models, aliases, workers, users, keys, health, dashboard, queue, curves, filters):
        app.include_router(module.router)
    app.include_router(new_models.snapshot_router)
    for module in (workers, users, keys):
        app.include_router(module.admin_router)
    app.include_router(inference.router)
