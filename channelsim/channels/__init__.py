"""Channel models, one a file. A new one is registered here."""

from channelsim.channels.base import ChannelModel
from channelsim.channels.discrete import Discrete

_MODELS: list[type[ChannelModel]] = [Discrete]
CHANNELS: dict[str, type[ChannelModel]] = {
    model.model_fields["model"].default: model for model in _MODELS
}
