"""A wireless channel-probing simulator."""

__version__ = "0.1.0"
