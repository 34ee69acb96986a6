"""Running a study: planning its runs, playing them on any workers, and storing them as they end.

A *study* has a *point* for each combination of swept values, and a *case* for each policy at each
point. A *job* is a case at its swept price, or at a further one that the break-even search asks
for. A *run* is one replication of a job, and is stored under a hash of what decides its numbers.

Runs are handed out in *tasks*, each played by one worker and stored as one file. A task is a list
of *batches*: jobs that share their fading, over consecutive replications.
"""
