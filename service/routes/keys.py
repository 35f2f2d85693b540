from hypnic.errors import Forbidden
from hypnic.schemas.keys import KeyRequest, NewKey
from hypnic.service.auth import Caller, keyed_router
from hypnic.service.context import Server
from hypnic.service.problems import documented
from hypnic.store import keys

router = keyed_router("keys")


@router.post("", status_code=201, responses=documented(Forbidden))
def create_key(request: KeyRequest, caller: Caller, server: Server) -> NewKey:
    if not caller.is_admin:
        raise Forbidden("Only an admin key can make keys.")
    with server.database.write() as session:
        return keys.issue(session, request.user)
