"""The largest inputs that are accepted. docs/commands.md states them."""

CHANNELS = 1024
JOINT_CHANNELS = 256
"""With channels that depend on each other, the oracle's tables grow as the square of this."""
SLOTS = 10**11
TURNS = 10**11  # Of a run under CSMA.
DURATION_US = 1e13  # Of the same. Floats still tell its backoff slots apart.
REPLICATIONS = 10**6
SWEEP_POINTS = 10_000
RUNS = 10**7  # Points x policies x replications.
TRANSMITTERS = 256
RADIO_PATHS = 2**15  # Transmitters x channels.
RATES = 4096  # Distinct rates of a link table and the discrete channels together.
NAIVE_ARMS = 2**23
TRACE_BYTES = 2**30  # After decompression.
TRACE_CELLS = 10**8
SLOT_LOG_ROWS = 10**9
EXPORT_CELLS = 10**9
BUFFER_PACKETS = 10**6
PACKETS_PER_SLOT = 10**4
INTERFERERS_PER_CHANNEL = 8
SHARED_INTERFERERS = 62  # Each is a bit of one integer.
RATE_MBPS = 1e12
PROBE_COST = 1e15
DECIBELS = 200.0
