"""Prefect tasks: the runner that takes the lifecycle's steps, and what each tells the operator."""
