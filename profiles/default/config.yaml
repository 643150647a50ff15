# Snakemake reads this by itself, on a cluster too.
rerun-triggers: mtime    # the digests in the file names decide what reruns
ignore-incomplete: true  # every file is written whole or not at all...
keep-incomplete: true    # ...so a crash or a failure is no reason to delete one
nolock: true             # dqnlab holds its own lock, which a killed process cannot leave behind
keep-going: true
scheduler: greedy
quiet: [rules, host]
