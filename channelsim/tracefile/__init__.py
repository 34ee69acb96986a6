"""From a user's file of measurements to arrays. It knows nothing of channel models."""
