"""What a server tells its operator: Prometheus metrics, and a log line for each request."""
