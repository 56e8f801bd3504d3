from benchmarks import chaos


async def test_nothing_is_lost_or_doubled_under_kills_a_restart_and_failing_posts():
    outcome = await chaos.measure(notes=40, voices=10, kills=4, seed=1, settle_seconds=0.5)

    assert (outcome.notes, outcome.voice_messages) == (40, 10) and outcome.failed_posts > 0
    assert (outcome.lost, outcome.doubled, outcome.syntheses_of_stored_audio) == (0, 0, 0)
    assert outcome.unconfirmed_with_history == 0
