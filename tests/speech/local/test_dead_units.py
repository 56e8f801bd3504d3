import numpy as np

from bot.speech.local.parakeet.encoder_graph import living_units


def test_only_units_that_cannot_fire_are_left_out():
    random = np.random.default_rng(0)
    inward, outward = random.normal(0, 0.06, (96, 256)).astype("f"), random.normal(0, 1, (256, 96)).astype("f")
    gain, bias = np.ones(256, "f"), np.full(256, 0.5, "f")
    inward[:40] -= 0.12  # held far below zero
    outward[:, :32] *= 0.5  # but only these have decayed
    outward[:, 32:40] *= 2
    outward[:, 40:48] *= 0.1  # weak, yet alive
    kept = living_units(inward, outward, gain, bias)
    assert list(kept) == list(range(32, 96))

    def feed_forward(units):
        rising = (np.random.default_rng(1).normal(size=(200, 256)) * gain + bias) @ inward[units].T
        return rising / (1 + np.exp(-rising)) @ outward[:, units].T

    np.testing.assert_allclose(feed_forward(kept), feed_forward(slice(None)), atol=0.02)
