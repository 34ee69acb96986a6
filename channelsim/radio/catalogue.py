"""Links: from a channel's SNR to the rate that it carries."""

from channelsim.radio.links import Link
from channelsim.radio.shannon import Shannon
from channelsim.radio.standards import Ieee802154, Nr, Wifi6
from channelsim.radio.steps import Table

LINKS: dict[str, type[Link]] = {
    link.model_fields["model"].default: link for link in (Wifi6, Nr, Ieee802154, Table, Shannon)
}

__all__ = ["LINKS", "Link", "Shannon"]
