"""Environments for reinforcement learning, and the way back into a study. See docs/rl.md."""

try:
    from channelsim.rl.environments import ProbingEnv, ProbingVectorEnv
    from channelsim.rl.parallel import parallel_env
except ModuleNotFoundError as error:
    error.add_note('channelsim.rl needs the extra "rl": in a clone, pip install ".[rl]"')
    raise
from channelsim.rl.trained import as_policy

__all__ = ["ProbingEnv", "ProbingVectorEnv", "as_policy", "parallel_env"]
