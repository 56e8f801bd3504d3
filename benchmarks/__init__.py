import bot  # noqa: F401  (turns off the libraries' telemetry before a peer loads them)
