"""The dashboard's files. They hold no data: the page calls the API with its user's key, as any client does."""

from fastapi import APIRouter, Request, Response
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

FILES = StaticFiles(packages=[("hypnic.service", "dashboard")])

CONTENT_SECURITY_POLICY = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "trusted-types 'none'",
    "require-trusted-types-for 'script'",  # the browser then refuses to parse any string as markup
]
HEADERS = {
    "Content-Security-Policy": "; ".join(CONTENT_SECURITY_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade would leave a mix of old and new modules
}


@router.get("/")
async def show_dashboard(request: Request) -> Response:
    return await send_file("index.html", request)


@router.get("/dashboard/{path:path}")
async def send_file(path: str, request: Request) -> Response:
    response = await FILES.get_response(path, request.scope)
    response.headers.update(HEADERS)
    return response
