"""Jobs and workers: which job runs where and when, and what it leaves behind."""
