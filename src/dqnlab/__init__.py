"""Describe a DQN study in params.yaml, run one command, get a paper."""
