"""Links: from a channel's SNR to the rate that it carries."""

from channelsim.links.base import Link
from channelsim.links.shannon import Shannon
from channelsim.links.standards import Ieee802154, Nr, Wifi6
from channelsim.links.steps import Table

LINKS: dict[str, type[Link]] = {
    link.model_fields["model"].default: link for link in (Wifi6, Nr, Ieee802154, Table, Shannon)
}

__all__ = ["LINKS", "Link", "Shannon"]
