"""The engine: one SimPy model, whose medium plays compiled bursts of slots."""
