"""One module a command. Heavy imports wait inside `run`, so that `--help` is instant."""
