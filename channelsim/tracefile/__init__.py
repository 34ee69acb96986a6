"""Reads a user's file of measurements into arrays. It knows nothing of channel models.

`reading.read_recording` is the way in. A file that could be misread is refused, by a
`BadKeyError` that names the key that settles the doubt.
"""
