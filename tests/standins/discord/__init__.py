"""A strict Discord on loopback: REST, gateway and CDN.

    async with FakeDiscord(schema=openapi_file_or_None) as discord:
        guild = discord.add_guild()                  # has .general, .owner, .me, .everyone, .bot_role
        alice = guild.add_member("alice")
        ...                                          # start the bot with discord.env
        await discord.wait_connected()

        note = discord.send_voice_note(guild.general, alice, ogg_bytes)
        reply = await discord.wait_for_reply(note)
        assert "hello" in reply.text and not reply.pinged

        interaction = await discord.command(alice, guild.general, "generate voice-message")
        submitted = await interaction.submit({"Text": "Good morning"})
        receipt = await submitted.wait_for("sent")
        spoken = await discord.wait_for_message(guild.general, voice=True)
        assert spoken.attachment.waveform and spoken.attachment.data.startswith(b"OggS")

        await discord.click(alice, reply, "Remove")
        assert discord.violations == []

Changes to the world and members' posts are plain calls; interactions and waits are awaited. What a real
client would not let a member do raises `NotPossible`. Users and members can be passed for one another.

    guild.general.overwrite(guild.me, attach_files=False)      # discord.Permissions names
    guild.bot_role.set(manage_webhooks=False)                  # the role starts with this one alone
    thread = guild.general.add_thread(private=True, members=[alice]); thread.edit(locked=True)
    discord.add_guild(joined=False); discord.add_user("bob", installed=True); discord.dm(alice)
    note.attachment.expire(); note.attachment.endless = True
    discord.gateway.disconnect(resumable=False, hold=True); discord.gateway.release()
    await discord.gateway.synced()                             # the bot has read every event so far
    discord.rate_limits.enforce(limit=5, per=1)

Faults and hooks match a route's name (the functions in routes_*.py, such as "create_message",
"execute_webhook", "followup", "callback", "edit_response" and "history"), "post" for the first three,
"METHOD path-regex", or a predicate on the request.

    discord.fail("create_message", "refuse", code=50173)
    discord.fail("post", "store_then_502", times=2)
    hung = discord.fail("post", "store_then_hang"); await hung.reached(); hung.release()
    discord.fail_randomly(0.1, seed=1)
    discord.on_request("post", lambda request: process.kill(), after=True)

The kinds that store nothing are refuse, rate_limit, global_rate_limit, error, drop and hang (until
released); the others are store_then_502, store_then_drop, store_then_hang and no_id.

`violations` lists the bot's own mistakes: malformed requests, unknown routes, missed deadlines and ignored
rate limits. Refusals that the world caused, such as a missing permission, are only in `requests`.

Where to look: server.py (switches), actions.py (members), waiting.py, and messages.py, interactions.py and
cdn.py for what can be read from the results. plain_client.py has `pointed_at`, `logged_in` and `call` for
tests that need a bare discord.py client or a single HTTP request.
"""

from .cdn import Attachment, File
from .channels import Channel
from .errors import NotPossible
from .guilds import Guild
from .interactions import Interaction
from .messages import Message
from .people import Member, User
from .server import FakeDiscord

__all__ = [
    "Attachment",
    "Channel",
    "FakeDiscord",
    "File",
    "Guild",
    "Interaction",
    "Member",
    "Message",
    "NotPossible",
    "User",
]
