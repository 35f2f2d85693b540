from fastapi import APIRouter
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from hypnic.errors import Unavailable
from hypnic.service.context import Server
from hypnic.service.problems import documented

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz", responses=documented(Unavailable))
def check_readiness(server: Server) -> dict[str, str]:
    """The database answers. The broker need not: jobs are accepted without it, and run once it is back."""
    with server.database.read() as session:
        session.execute(select(1))
    return {"status": "ok"}


@router.get("/", include_in_schema=False)
async def show_docs() -> RedirectResponse:
    return RedirectResponse("docs")
