"""What no translation system imports: jobs, learners, parsing and sorting."""
