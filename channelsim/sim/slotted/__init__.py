"""Slotted time: every transmitter takes one turn a slot."""
