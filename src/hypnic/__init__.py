"""Train restricted Boltzmann machines and deep belief nets as queued jobs, and serve them over HTTP."""
