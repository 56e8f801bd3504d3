"""What this process counts. Labels are fixed words, never anything that a member wrote."""

from prometheus_client import Counter, Gauge, Histogram

STAGE_SECONDS = Histogram(
    "earshot_stage_seconds",
    "Time spent in each stage",
    ["stage"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 240),
)
TARGET_FAILURES = Counter("earshot_target_failures", "Failed calls to a target", ["scope", "provider", "failure"])
QUEUE_DEPTH = Gauge("earshot_queue_depth", "Unfinished jobs on all workers", ["lane"])
QUEUE_AGE = Gauge("earshot_queue_oldest_seconds", "Age of the oldest unfinished job", ["lane"])
DELIVERIES_OWED = Gauge("earshot_deliveries_owed", "Deliveries that are not settled", ["kind", "state"])
LONGEST_STALL = Gauge("earshot_loop_longest_stall_seconds", "The latest that the event loop woke since the last scrape")
