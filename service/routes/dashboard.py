from fastapi import APIRouter
from fastapi.responses import RedirectResponse

router = APIRouter(include_in_schema=False)


@router.get("/")
async def show_docs() -> RedirectResponse:
    return RedirectResponse("docs")
