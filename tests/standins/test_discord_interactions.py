import io

import discord as dpy
import pytest
from discord import app_commands, ui

from tests.standins.discord import File, NotPossible
from tests.standins.discord.plain_client import call


class Form(ui.Modal, title="Voice"):
    note = ui.TextDisplay("Fill this in")
    script = ui.Label(text="Script", component=ui.TextInput(default="hello", max_length=10))
    source = ui.Label(text="Source", component=ui.RadioGroup(options=[dpy.RadioGroupOption(label=x) for x in "AB"]))
    sample = ui.Label(text="Sample", component=ui.FileUpload(required=False))
    consent = ui.Label(text="Mine", component=ui.Checkbox())

    async def on_submit(self, interaction):
        answers = [label.component.value for label in (self.script, self.source, self.consent)]
        sample = await self.sample.component.values[0].read()
        await interaction.response.send_message(f"{answers} {sample}", view=Panel(), ephemeral=True)


class Panel(ui.View):
    @ui.button(label="Again")
    async def again(self, interaction, button):
        await interaction.response.defer()
        await interaction.edit_original_response(content="once more")

    @ui.select(options=[dpy.SelectOption(label="German", value="de")])
    async def language(self, interaction, select):
        await interaction.response.edit_message(content=select.values[0])


@pytest.fixture
async def tree(client):
    generate = app_commands.Group(name="generate", description="Make things")

    @generate.command(name="voice-message")
    async def speak(interaction, text: str | None = None, voice_sample: dpy.Attachment | None = None):
        if text is None:
            await interaction.response.send_modal(Form())
            return
        await interaction.response.defer(ephemeral=True)
        await interaction.followup.send(f"{text} {await voice_sample.read()}")
        await interaction.followup.send("public", file=dpy.File(io.BytesIO(b"words"), "a.txt"))

    @speak.autocomplete("text")
    async def suggest(interaction, typed):
        return [app_commands.Choice(name=typed.upper(), value=typed)]

    @client.tree.command()
    @app_commands.guild_only()
    @app_commands.default_permissions(manage_guild=True)
    async def config(interaction, where: dpy.TextChannel, who: dpy.Member, role: dpy.Role):
        panel = ui.LayoutView()
        panel.add_item(ui.Container(ui.TextDisplay(f"{where.name} {who.name} {role.name}")))
        await interaction.response.send_message(view=panel)

    @client.tree.context_menu(name="Transcribe")
    @app_commands.allowed_installs(guilds=True, users=True)
    async def transcribe(interaction, message: dpy.Message):
        if message.attachments:
            await interaction.response.send_message(f"{await message.attachments[0].read()}")

    client.tree.add_command(generate)
    await client.tree.sync()
    assert len(await client.tree.fetch_commands()) == 3


pytestmark = pytest.mark.usefixtures("tree")


async def test_a_deferred_command_with_an_upload(discord, guild, alice):
    where = alice, guild.general, "generate voice-message"
    assert await discord.autocomplete(*where, "text", "hi") == [{"name": "HI", "value": "hi"}]
    interaction = await discord.command(*where, text="hi", voice_sample=File(b"sample"))
    answer, public = await interaction.answer(), await interaction.wait_for("PUBLIC")
    assert (answer.text, answer.ephemeral) == ("hi b'sample'", True)
    assert guild.general.posts == [public]
    assert (public.attachment.data, public.attachment.content_type) == (b"words", "text/plain")


async def test_a_form_and_then_its_components(discord, guild, alice):
    interaction = await discord.command(alice, guild.general, "generate voice-message")
    assert interaction.modal.labels == ["Script", "Source", "Sample", "Mine"]
    for values in ({}, {"Source": "C"}, {"Source": "A", "Script": "far too long"}):
        with pytest.raises(NotPossible):
            await interaction.submit(values)
    panel = await (await interaction.submit({"Source": "B", "Sample": File(b"x"), "Mine": True})).answer()
    assert panel.text == "['hello', 'B', True] b'x'"
    assert await (await discord.click(alice, panel, "Again")).wait_for("once more") is panel
    assert (await (await discord.select(alice, panel, "German")).answer()).text == "de"
    with pytest.raises(NotPossible, match="cannot see"):
        await discord.click(guild.owner, panel, "Again")


async def test_commands_are_offered_as_registered(discord, guild, alice):
    options = {"where": guild.general, "who": alice, "role": guild.bot_role}
    for user, channel, given, problem in [
        (alice, guild.general, options, "lacks the permissions"),
        (alice, discord.dm(alice), options, "not offered"),
        (guild.owner, guild.general, {}, "missing"),
        (guild.owner, guild.general, options | {"who": "alice"}, "expected users"),
    ]:
        with pytest.raises(NotPossible, match=problem):
            await discord.command(user, channel, "config", **given)
    interaction = await discord.command(alice, guild.general, "config", override=True, **options)
    assert (await interaction.answer()).text == "general alice Earshot"


async def test_a_user_install_reaches_where_the_bot_is_not(discord):
    foreign = discord.add_guild(joined=False)
    bob = foreign.add_member("bob", installed=True)
    foreign.everyone.set(use_external_apps=False)
    for channel in (discord.dm(bob, foreign.owner), discord.group_dm(bob, foreign.owner), foreign.general):
        note = discord.send_voice_note(channel, foreign.owner, b"audio")
        interaction = await discord.context_menu(bob, note, "Transcribe")
        answer = await interaction.answer()
        assert (answer.text, answer.ephemeral) == ("b'audio'", channel is foreign.general)

    async def follow_up():
        path = f"/webhooks/{discord.bot.id}/{interaction.token}"
        return (await call(discord, "POST", path, {"content": "more"}))[1].get("code")

    assert [await follow_up() for _ in range(6)] == [None] * 5 + [40094]
    assert "40094" in discord.violations.pop()
    interaction.expire()
    assert await follow_up() == 50027


async def test_late_second_and_malformed_answers_are_violations(discord, guild, alice):
    async def answer(interaction, body):
        path = f"/interactions/{interaction.id}/{interaction.token}/callback"
        _, error = await call(discord, "POST", path, body)
        return error and error["code"]

    ignored = discord.send(guild.general, alice, "no audio")
    interaction = await discord.context_menu(alice, ignored, "Transcribe", wait=False)
    field = {"type": 18, "label": "x" * 46, "component": {"type": 4, "custom_id": "a", "style": 1}}
    modal = {"type": 9, "data": {"title": "t", "custom_id": "m", "components": [field]}}
    bodies = [modal, {"type": 6}, {"type": 5}, {"type": 5}]
    assert [await answer(interaction, body) for body in bodies] == [50035, 50035, None, 40060]

    discord.interaction_deadline = 0.01
    assert await answer(await discord.context_menu(alice, ignored, "Transcribe"), {"type": 5}) == 10062
    command = {"name": "ok", "description": "fine", "description_localizations": {"de": "x" * 101}}
    assert (await call(discord, "PUT", f"/applications/{discord.bot.id}/commands", [command]))[0] == 400
    assert len(discord.violations) == 5
    discord.violations.clear()


@pytest.mark.parametrize(("switch", "expected"), [("keep", [True]), ("drop", [False]), ("refuse", [])])
async def test_a_voice_follow_up_obeys_its_switch(discord, guild, alice, switch, expected):
    discord.followup_voice = switch
    interaction = await discord.context_menu(alice, discord.send_voice_note(guild.general, alice, b"a"), "Transcribe")
    voice = {"flags": 8192, "attachments": [{"id": 0, "duration_secs": 1, "waveform": "AAEC"}]}
    await call(discord, "POST", f"/webhooks/{discord.bot.id}/{interaction.token}", voice, [("audio/ogg", b"a")])
    assert [message.voice for message in interaction.followups] == expected


async def test_the_first_follow_up_after_a_defer_cannot_be_a_voice_message(discord, guild, alice):
    ignored = discord.send(guild.general, alice, "no audio")
    interaction = await discord.context_menu(alice, ignored, "Transcribe", wait=False)
    await call(discord, "POST", f"/interactions/{interaction.id}/{interaction.token}/callback", {"type": 5})
    voice = {"flags": 8192, "attachments": [{"id": 0, "duration_secs": 1, "waveform": "AAEC"}]}
    await call(discord, "POST", f"/webhooks/{discord.bot.id}/{interaction.token}", voice, [("audio/ogg", b"a")])
    assert guild.general.posts == [interaction.original]
    assert not interaction.original.voice
    assert "voice flag" in discord.violations.pop()
