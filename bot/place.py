"""Where something happens and who does it, as plain values that can be stored with a job."""

from pydantic import BaseModel

from bot.settings import MIB


class Place(BaseModel, frozen=True):
    channel_id: int
    guild_id: int | None = None
    parent_id: int | None = None  # set in a thread or forum post
    category_id: int | None = None
    joined: bool = True  # False where only a member's own install reaches, so the bot cannot post by itself
    upload_limit: int = 10 * MIB  # 0: the bot may not attach files
    may_post: bool = True
    locale: str = "en"

    @property
    def server_id(self) -> int | None:
        """The server whose choices and keys apply."""
        return self.guild_id if self.joined else None

    def owner_for(self, user_id: int) -> int:
        """Whose personas and samples are used here: the server's, or outside one the member's own."""
        return self.server_id or user_id

    @property
    def lineage(self) -> list[int]:
        """The channel, then what it inherits from."""
        return [each for each in (self.channel_id, self.parent_id, self.category_id) if each]

    def link(self, message_id: int) -> str:
        return message_link(self.guild_id, self.channel_id, message_id)


class Person(BaseModel, frozen=True):
    id: int
    name: str = ""
    avatar_url: str | None = None
    role_ids: tuple[int, ...] = ()
    locale: str = "en"


def message_link(guild_id: int | None, channel_id: int, message_id: int) -> str:
    return f"https://discord.com/channels/{guild_id or '@me'}/{channel_id}/{message_id}"
