"""Recording a configuration change in the server's log channel."""

from bot.delivery import audit
from bot.messages.parts import Part
from bot.messages.wording import Phrase, Wording, user_mention
from cogs.common.context import Interaction, profile_of
from db.access import transaction


async def log_change(interaction: Interaction, change: Phrase) -> None:
    profile = await profile_of(interaction)
    if profile.server.log_channel_id:
        content = Wording(profile.place.locale)(
            "{member} {change}.", member=user_mention(interaction.user.id), change=change
        )
        async with transaction(interaction.client.services.pool) as db:
            await audit.record(db, profile, Part(content))
