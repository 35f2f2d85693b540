"""The servers that the queue's benchmarks run on. They are the tests' own."""

import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests import deployments
from tests.servers import Postgres, Redis


@contextmanager
def deployment(embedded, **environment):
    """Not yet started."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()), "home")
        if embedded:
            yield deployments.embedded(home, **environment)
            return
        postgres, redis = Postgres(), Redis()
        stack.callback(shutil.rmtree, postgres.folder)
        stack.callback(postgres.stop)
        stack.callback(redis.stop)
        server = deployments.production(home, postgres, redis, **environment)
        server.redis = redis
        yield server
