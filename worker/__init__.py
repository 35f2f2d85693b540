"""The Celery worker and the training process that it runs."""
