"""Channel models, one a file. A new one is registered here."""

from channelsim.channels.base import ChannelModel
from channelsim.channels.discrete import Discrete
from channelsim.channels.markov import Markov
from channelsim.channels.nakagami import Nakagami
from channelsim.channels.rayleigh import Rayleigh
from channelsim.channels.rician import Rician
from channelsim.channels.tdl import Tdl
from channelsim.channels.trace import Trace

_MODELS: list[type[ChannelModel]] = [Rayleigh, Rician, Nakagami, Tdl, Markov, Discrete, Trace]
CHANNELS: dict[str, type[ChannelModel]] = {
    model.model_fields["model"].default: model for model in _MODELS
}
