"""The Celery worker: it claims jobs, and watches the processes that train them. It never loads torch."""
