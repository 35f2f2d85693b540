"""From a request and the profile of its data to a job's plan: defaults, checks and footprint. No torch, and no SQL."""
