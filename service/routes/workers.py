"""Listing workers, and draining them."""

from hypnic.errors import NotFound
from hypnic.schemas.base import Page
from hypnic.schemas.workers import Worker
from hypnic.service.context import Server
from hypnic.service.http.auth import Caller, keyed_router
from hypnic.service.http.paging import IdCursor
from hypnic.service.http.problems import documented
from hypnic.store.database.tables import UserRow
from hypnic.store.queue import workers

router = keyed_router("workers")
admin_router = keyed_router("workers", access="admin")


@router.get("")
def list_workers(cursor: IdCursor, caller: Caller, server: Server) -> Page[Worker]:
    with server.database.read() as session:
        listed = workers.describe(session, caller)
    if cursor.after:
        listed = [worker for worker in listed if worker.id < cursor.after]
    return cursor.page(Worker, listed)


@admin_router.post("/{id}/drain", responses=documented(NotFound))
def drain_worker(id: str, caller: Caller, server: Server) -> Worker:
    """Its jobs save their work and go back to the queue, and it takes no more until it is resumed or restarted."""
    return _set_drained(server, caller, id, drained=True)


@admin_router.post("/{id}/resume", responses=documented(NotFound))
def resume_worker(id: str, caller: Caller, server: Server) -> Worker:
    return _set_drained(server, caller, id, drained=False)


def _set_drained(server: Server, caller: UserRow, id: str, *, drained: bool) -> Worker:
    with server.database.write() as session:
        workers.set_drained(session, id, drained)
        return next(worker for worker in workers.describe(session, caller) if worker.id == id)
