"""What the workflow builds, under which names, and the jobs that build it."""
