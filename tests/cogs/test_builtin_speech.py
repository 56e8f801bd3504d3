"""Real speech through the whole bot, on the built-in engines with no setting changed."""

import csv
import re

import numpy as np

from tests import sounds
from tests.standins.discord import File

PATIENCE = 400  # Whisper may have to be prepared first
STORY = {
    "station": "We met at the station early in the morning.",
    "umbrella": "Nobody had thought to bring an umbrella.",
    "mountains": "The train went slowly through the mountains.",
    "sandwiches": "At noon we ate all of the sandwiches.",
    "village": "A farmer showed us the way to the village.",
    "kitchen": "There was a warm fire in the kitchen.",
    "letters": "After dinner she wrote several letters.",
    "midnight": "The rain did not stop until midnight.",
    "bicycle": "Next day he borrowed an old bicycle.",
    "elephant": "The very last word is elephant.",
}


def manifest(folder):
    with (folder / "manifest.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


async def test_awkward_recordings_keep_their_words_and_noise_has_none(start_bot, discord, guild, alice):
    bot = await start_bot()
    sentence = sounds.samples(sounds.spoken("Please bring the blue folder tomorrow."))
    told = [sounds.samples(sounds.spoken(line)) for line in STORY.values()]
    minutes = np.concatenate([each for line in told for each in (sounds.silence(4), line)])
    one_channel = np.stack([np.zeros_like(sentence), sentence], axis=1)

    def note(audio):
        return discord.send_voice_note(guild.general, alice, sounds.voice_note(audio))

    thanks = note(sounds.spoken("Thank you."))
    quiet = note(sentence * 10 ** (-45 / 20) / sentence.std())
    fan = note(sounds.noise(5))
    stereo = discord.send(guild.general, alice, attachments=[File(sounds.wav(one_channel), "right.wav")])
    long = discord.send(guild.general, alice, attachments=[File(sounds.convert(minutes, "m4a"), "long.m4a")])
    await bot.idle(PATIENCE)

    def heard(message):
        return " ".join(reply.content for reply in message.replies).lower()

    assert heard(thanks).startswith("thank you")
    assert "blue folder" in heard(quiet) and "blue folder" in heard(stereo)
    assert "no speech" in heard(fan)
    assert len(minutes) > 60 * sounds.RATE and [word for word in STORY if word not in heard(long)] == []


async def test_one_member_is_written_in_each_language_spoken(start_bot, discord, guild, alice, shared):
    bot = await start_bot()
    folder = shared / "audio" / "speech"
    clips = {row["language"]: folder / row["file"] for row in manifest(folder)}
    scripts = {"ja": "[ぁ-ヿ]", "zh": "[一-鿿]", "es": r"\b(de|la|el|en|que|los)\b"}
    notes = {code: discord.send_voice_note(guild.general, alice, clips[code].read_bytes()) for code in scripts}
    english = discord.send_voice_note(guild.general, alice, sounds.spoken("Yes, okay."))
    await bot.idle(PATIENCE)

    for code, pattern in scripts.items():
        assert re.search(pattern, notes[code].replies[0].content)
    assert english.replies[0].content.isascii()
