"""From params.yaml to validated, resolved runs."""
