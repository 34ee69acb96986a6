"""Measured channels: a file is read into a `Recording`, which a `Replay` plays."""

from channelsim.channels.trace.model import Trace

__all__ = ["Trace"]
