"""CSMA/CA: time runs on, and transmitters contend by 802.11's DCF. docs/csma.md has the rules."""
