"""Users' own jobs, from Python."""

from mtcore.jobs.job import Job, JobSettings, StreamingJob
from mtcore.jobs.running import JobResult, run_job
from mtcore.jobs.task import increment, input_file, side_file

__all__ = [
    "Job",
    "JobResult",
    "JobSettings",
    "StreamingJob",
    "increment",
    "input_file",
    "run_job",
    "side_file",
]
