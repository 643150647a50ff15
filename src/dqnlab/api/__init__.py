"""The functions behind both the commands and the `dqnlab` namespace."""
