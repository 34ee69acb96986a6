"""The radio: its links, what an action costs and earns, a turn's state, and rate selection."""
