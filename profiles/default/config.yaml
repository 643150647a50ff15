# Snakemake reads this by itself, on a cluster too.
rerun-triggers: mtime    # the digests in the file names decide what reruns
rerun-incomplete: true
nolock: true             # dqnlab holds its own lock, which a killed process cannot leave behind
keep-going: true
scheduler: greedy
quiet: [rules, host]
