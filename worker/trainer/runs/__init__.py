"""The work of each kind of job. Every module here is imported, so that it registers its plans with `start_run`."""

import pkgutil
from importlib import import_module

for module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")
