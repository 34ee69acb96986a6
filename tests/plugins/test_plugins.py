"""Users' own policies and channels, and what they are told when these go wrong."""

import numpy as np
import pytest
from tools import assert_mean, discrete, play, rayleigh, run, scenario

import channelsim
from channelsim import InputError, RunError, probe, send

CHANNELS = rayleigh([10, 12, 14])


class Threshold:
    def __init__(self, radio, level=30.0):
        self.level, self.observations = level, np.zeros(radio.channels)

    def choose(self, radio, slot):
        return probe(2, 1) if self.observations[1] < 100 else send(0)

    def keep(self, radio, channel, backup, reading):
        return reading > self.level

    def learn(self, radio, channel, rate):
        self.observations[channel] += 1


class CompiledThreshold(Threshold):
    compiled = True


class BestOfAll:
    def __init__(self, radio):
        self.readings = []

    def decide(self, radio, slot):
        if len(self.readings) < radio.channels:
            return probe(len(self.readings))
        return send(np.argmax(self.readings), max(self.readings))

    def observe(self, radio, slot, channel, rate, is_reading):
        self.readings = [*self.readings, rate] if is_reading else []


@pytest.mark.parametrize("own", [Threshold, CompiledThreshold])
def test_a_probe_then_keep_policy_plays_as_written(own):
    played = play(scenario(CHANNELS, policy={"name": own, "level": 40}))
    falls_back = played.rates[:, 2] <= 40
    probing = np.cumsum(np.r_[0, falls_back[:-1]]) < 100
    assert np.array_equal(played.log.used, np.where(probing, 2 - falls_back, 0))


class Climber:
    compiled = True

    def __init__(self, radio, start=0.0):
        self.level = start

    def choose(self, radio, slot):
        return send(2 if self.level >= 1 else 0)

    def learn(self, radio, channel, rate):
        self.level += 0.5


class WholeClimber(Climber):
    def __init__(self, radio):
        self.level = 0


def test_a_whole_number_for_a_float_parameter_is_a_float():
    played = play(scenario(CHANNELS, policy={"name": Climber, "start": 0}))
    assert played.log.used.tolist() == [0, 0] + [2] * 998


def test_whole_numbers_for_a_list_of_floats_are_floats():
    class Climbers(Climber):
        compiled = False

        def __init__(self, radio, start=(0.0,)):
            self.level = np.array(start)

    played = play(scenario(CHANNELS, policy={"name": Climbers, "start": [0]}))
    assert played.log.used.tolist() == [0, 0] + [2] * 998


def test_a_compiled_policy_cannot_lose_a_fraction_in_an_integer():
    with pytest.raises(
        RunError,
        match=r"^WholeClimber does not compile: in line \d+, self\.level is given a float.*0$",
    ):
        play(scenario(CHANNELS, policy=WholeClimber))


def test_a_policy_that_probes_every_channel_for_free_is_the_genie():
    tables = scenario(CHANNELS, policy=BestOfAll, probe={"max_per_slot": 3})
    played = play(tables | {"link": {"adaptation": "measured"}})
    assert played.reward == played.genie_reward
    assert played.probe_rate == 3


def test_a_plain_policy_runs_beside_compiled_ones_as_its_compiled_self_does():
    def logs(own):
        network = {"transmitters": 3, "neighbours": ["ucb1", "oracle"]}
        tables = scenario(CHANNELS, policy=own, network=network, traffic={"load_mbps": 20})
        return play(tables | {"events": [{"at_s": 0.5, "channel": "ch2", "offset_db": -9}]}).logs

    for plain, compiled in zip(logs(Threshold), logs(CompiledThreshold), strict=True):
        assert np.array_equal(plain.reward, compiled.reward)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: send(3), "channel 3, which does not exist"),
        (lambda: send(-1), "channel -1"),
        (lambda: probe(1, 1), "backup 1"),
        (lambda: probe(1, 7), "backup 7"),
        (lambda: send(1.5), "something other than"),
        (lambda: send("ch1"), "something other than"),
        (lambda: send(1, float("nan")), "not a number"),
        (lambda: None, "something other than"),
        (lambda: 2, "something other than"),
        (lambda: 1 / 0, "ZeroDivisionError: division by zero (test_plugins.py, line"),
    ],
)
def test_a_fault_names_the_policy_and_the_slot(action, words):
    class Faulty(Threshold):
        def choose(self, radio, slot):
            return action() if slot == 17 else send(0)

    with pytest.raises(RunError, match="in slot 17, Faulty") as caught:
        play(scenario(CHANNELS, policy=Faulty))
    assert words in str(caught.value)


def test_too_many_probes_and_a_forgotten_return_are_caught():
    class Forgetful(Threshold):
        def keep(self, radio, channel, backup, reading):
            pass

    with pytest.raises(RunError, match="slot 1, BestOfAll probed more often"):
        play(scenario(CHANNELS, policy=BestOfAll))
    with pytest.raises(RunError, match=r"slot 1, Forgetful.*keep returned None"):
        play(scenario(CHANNELS, policy=Forgetful))


def test_a_compiled_policy_s_indices_are_checked():
    class Overreaching(CompiledThreshold):
        def choose(self, radio, slot):
            return send(int(self.observations[slot - 1] > 1e9))

    with pytest.raises(RunError, match="in slot 4, Overreaching raised IndexError"):
        play(scenario(CHANNELS, policy=Overreaching))


def test_an_edited_file_runs_as_edited(tmp_path):
    source = """
from channelsim import send
class Mine:
    compiled = True
    def __init__(self, radio): pass
    def choose(self, radio, slot): return send({})
    def learn(self, radio, channel, rate): pass
"""
    tables = scenario(discrete([1]), discrete([2]), policy=f"{tmp_path / 'mine.py'}:Mine")
    hashes = set()
    for channel in 0, 1:
        (tmp_path / "mine.py").write_text(source.format(channel))
        results = run(tables)
        assert results.summary.reward[0] == channel + 1
        hashes.add(results.manifest["hash"])
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("source", "keys", "words"),
    [
        ("class Mine(", {}, "SyntaxError"),
        ("class Yours: pass", {}, "no class 'Mine'"),
        ("class Mine: pass", {}, "needs the methods"),
        (
            "class Mine:\n choose = learn = 0\n def __init__(s, r, level=1): 0",
            {"levl": 2},
            "'level'",
        ),
        (
            "class Mine:\n choose = learn = 0\n def __init__(s, r, level): 0",
            {},
            "level: is missing",
        ),
    ],
)
def test_a_bad_file_is_refused_before_the_run(tmp_path, source, keys, words):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=words):
        channelsim.load_scenario(
            scenario(CHANNELS, policy={"name": f"{tmp_path}/mine.py:Mine"} | keys)
        )


class Coin:
    def __init__(self, rng, high_db, bad_at_s=np.inf):
        self.rng, self.high_db, self.bad_at_s = rng, high_db, bad_at_s

    def snr_db(self, times_s):
        values = self.rng.choice([-10.0, self.high_db], len(times_s))
        return np.where(times_s < self.bad_at_s, values, np.nan)


def test_a_plug_in_channel_gets_its_oracle_and_ignores_the_blocks():
    tables = scenario({"model": Coin, "high_db": 30, "count": 2}, slots=10_000, policy="oracle")
    played = play(tables)
    assert played.oracle_reward == pytest.approx(0.75 * 143.38, rel=0.002)
    assert_mean(played.log.reward, 0.75 * 143.38)
    assert np.array_equal(played.rates, play(tables, block_slots=777).rates)


def test_a_plug_in_channel_s_bad_value_names_the_slot():
    with pytest.raises(RunError, match="Coin returned nan in slot 5001"):
        play(scenario({"model": Coin, "high_db": 30, "bad_at_s": 4.9995}, slots=6000))


def test_each_run_gets_its_own_copy_of_a_list_parameter():
    class Popping(Threshold):
        def __init__(self, radio, channels):
            super().__init__(radio)
            self.channel = channels.pop()

        def choose(self, radio, slot):
            return send(self.channel)

    policy = {"name": Popping, "channels": [0, 1]}
    results = run(scenario(discrete([1]), discrete([2]), replications=2, policy=policy))
    assert results.replications.reward.tolist() == [2, 2]
