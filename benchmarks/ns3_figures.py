"""What ns-3 3.37 gives for saturated 802.11a senders of 1,500-byte packets, by wifi_reference.cc.

It has the NIST error model and Jakes fading, and counts after a warm-up of 1 s.
"""

SENDERS = 1, 2, 5, 10, 20, 50
# fmt: off
DCF = {
    (6, False): (
        (5.373, 5.139, 4.706, 4.343, 3.962, 3.366),
        (0.0, 0.105, 0.259, 0.369, 0.471, 0.609),
    ),
    (6, True): (
        (5.082, 5.118, 5.13, 5.121, 5.107, 5.074),
        (0.0, 0.105, 0.257, 0.366, 0.455, 0.57),
    ),
    (54, False): (
        (30.524, 30.869, 29.715, 28.048, 25.913, 22.506),
        (0.0, 0.108, 0.256, 0.368, 0.474, 0.61),
    ),
    (54, True): (
        (23.034, 23.782, 24.034, 23.854, 23.516, 22.835),
        (0.0, 0.106, 0.258, 0.366, 0.457, 0.572),
    ),
}
"""By the rate and whether RTS/CTS is on: Mbit/s and the collision rate, for each of `SENDERS`.

At 40 dB, in two runs of 30 s at 6 Mbit/s, and of 8 s at 54.
"""

MANAGERS = "fixed", "arf", "minstrel", "thompson-rate"
RATE_CONTROL = {
    (10, 0): (0.0, 12.106, 11.751, 12.819),
    (10, 2): (2.379, 7.967, 5.469, 5.665),
    (10, 20): (2.162, 4.952, 4.524, 5.249),
    (18, 0): (17.614, 21.448, 21.28, 23.429),
    (18, 2): (12.581, 16.668, 11.089, 11.444),
    (18, 20): (12.188, 12.128, 9.762, 11.266),
    (26, 0): (17.614, 30.505, 30.228, 30.5),
    (26, 2): (16.624, 25.606, 20.556, 20.137),
    (26, 20): (16.55, 22.502, 20.198, 19.146),
}
"""By the mean SNR in dB and the Doppler in Hz, 0 for no fading: one sender's Mbit/s.

For each of `MANAGERS`, with the fixed rate at 24 Mbit/s. Six runs of 40 s; two without fading.
"""
# fmt: on
