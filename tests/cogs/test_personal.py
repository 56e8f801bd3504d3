"""`/personal`: privacy choices, export and erasure. And `/help`."""

import io
import json
import random
import zipfile

import pytest

from bot.administration.member_data import archives
from tests.cogs.as_member import SAID
from tests.harness import instance_target
from tests.sounds import spoken
from tests.standins.providers import Deepgram, OpenAIChat

OPTED_OUT = "The speaker has opted out of transcription."


@pytest.fixture
async def deepgram():
    async with Deepgram() as service:
        yield service


async def test_an_opt_out_binds_whoever_asks_wherever_the_speaker_is_known(scene, discord, guild, alice, bob, hosted):
    bob.user.installed = True
    await scene.start()
    earlier = await scene.note("Apricot.")
    private = await scene.right_click(bob, await scene.note("Banana.", discord.dm(alice, bob)))
    assert "You have opted out" in (await scene.command(alice, "personal settings", privacy="opt-out")).text
    hosted.calls.clear()

    note, between_them = await scene.note(), await scene.note(channel=discord.dm(alice, bob))
    forward = discord.forward(guild.general, bob, note)
    await discord.wait_for_reply(forward)
    assert OPTED_OUT in note.replies[0].content and OPTED_OUT in forward.replies[0].content
    for message in (earlier, note, between_them, forward):
        assert OPTED_OUT in (await scene.right_click(bob, message)).content
    assert OPTED_OUT in (await scene.press(bob, private, "Share")).text
    assert "Nothing was found" in await scene.search(bob, "apricot")
    assert hosted.calls == []

    await scene.command(alice, "personal settings", privacy="any-service")
    await scene.press(bob, await scene.right_click(bob, note), "Share")
    assert [each.content for each in note.replies] == [SAID]


async def test_built_in_only_keeps_audio_and_text_from_every_service(scene, discord, guild, alice, bob, hosted):
    async with OpenAIChat() as chat:
        await scene.start(builtin_engines=True, **instance_target(chat, "chat"))

        async def listeners(interaction):
            return (await interaction).text.split("Who gets your audio")[1].split("**")[1].strip().splitlines()

        hosted_line, builtin_line = await listeners(scene.command(alice, "personal show"))
        assert "operator" in hosted_line and "built-in" in builtin_line.lower()
        (only,) = await listeners(scene.command(alice, "personal settings", privacy="built-in-only"))
        assert "built-in" in only.lower()

        note = discord.send_voice_note(guild.general, alice, spoken("The meeting starts at nine in the small room."))
        post = await discord.wait_for_reply(note, 60, text="small room")
        await scene.bot.idle()
        assert "does not allow" in (await scene.press(bob, post, "Summarise")).text
        assert hosted.calls == chat.calls == []


async def test_languages_are_taken_as_people_type_them(scene, alice):
    await scene.start()

    async def listed(typed):
        return (await scene.command(alice, "personal settings", languages=typed)).text

    for typed in ("English, German", " en;DE, ", "english deutsch", "en-GB, de, en"):
        assert "Languages: English, German\n" in await listed(typed)
    assert "language called Klingon" in await listed("English, Klingon")
    assert "Languages: English, German\n" in (await scene.command(alice, "personal show")).text
    assert "Languages: any\n" in await listed(" None ")


async def test_a_member_can_export_and_erase_all_of_their_data(scene, discord, guild, bob, deepgram, voices):
    member = guild.add_member("someone", nick="Distinct Nickname")
    await scene.start(origins=deepgram.origins, **instance_target(voices, "voice-clone"))
    await scene.config("transcription", style="as-speaker")
    form = await discord.command(member, guild.general, "personal provider add", provider="deepgram")
    await form.submit({form.modal.labels[0]: deepgram.key})
    await scene.bot.idle()
    deepgram.transcript = ["Apricot.", "Banana."]
    await scene.command(member, "personal settings", languages="de")
    await scene.note(member=member), await scene.note(channel=discord.dm(member), member=member)
    await scene.command(member, "generate voice-message", text="The kettle is on.")
    await scene.note("Damson.", member=bob)
    await scene.command(member, "personal settings", privacy="built-in-only")

    export = (await scene.command(member, "personal export")).original
    with zipfile.ZipFile(io.BytesIO(export.attachment.data)) as archive:
        files = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    said = [each["paragraphs"][0]["text"] for each in files["transcripts.json"]]
    assert export.ephemeral and said == ["Apricot.", "Banana.", "The kettle is on."]
    assert files["preferences.json"] == [{"preferences": {"privacy": "built-in-only", "languages": ["de"]}}]
    assert files["providers.json"][0]["provider"] == "deepgram"
    assert deepgram.key not in str(files) and "Damson" not in str(files)

    warning = (await scene.command(member, "personal erase")).original
    assert len(discord.posts) == 5
    await scene.press(member, warning, "Erase everything")
    assert warning.content == "Your data is erased."
    assert [each.content.split("\n")[0] for each in discord.posts] == ["Damson."]
    for trace in ("apricot", "banana", "kettle", "Distinct Nickname", "deepgram"):
        assert await scene.tables_holding(trace) == set(), trace
    shown = (await scene.command(member, "personal show")).text
    assert "Only the built-in engines" in shown and "Languages: any" in shown

    await scene.start()
    await scene.bot.idle()
    assert len(discord.posts) == 1


def test_a_large_export_comes_in_archives_that_each_fit():
    files = {"large.wav": random.Random(0).randbytes(25_000), "empty.json": b""}
    files |= {f"{number}.png": random.Random(number).randbytes(20) for number in range(300)}

    made = archives(files, 10_000)

    assert max(map(len, made)) <= 10_000
    zips = [zipfile.ZipFile(io.BytesIO(each)) for each in made]
    read = {name: each.read(name) for each in zips for name in each.namelist()}
    parts = sorted(name for name in read if name.startswith("large.wav."))
    assert {"large.wav": b"".join(map(read.pop, parts))} | read == files


async def test_help_fits_one_screen_and_promises_only_what_happens_here(scene, guild, alice):
    await scene.start()
    unasked = "its transcript appears"

    (newcomer,), (manager,) = [(await scene.command(each, "help")).responses for each in (alice, guild.owner)]
    assert newcomer.ephemeral and unasked in newcomer.content and "/config" not in newcomer.content
    assert "/config" in manager.content and len(manager.content) < 1000 and manager.content.count("\n") < 12

    await scene.config("transcription", mode="on-request")
    assert unasked not in (await scene.command(alice, "help")).text
    await scene.config("transcription", mode="off")
    assert "off in this channel" in (await scene.command(alice, "help")).text
