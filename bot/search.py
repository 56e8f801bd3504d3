"""Finding stored texts for one reader, who is shown only what they can read right now."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from bot.policy.preferences import MemberPreferences, Privacy
from db import preferences, transcripts
from db.access import Db
from db.transcripts import Reach, StoredText

RESULTS = 10
PAGE = 15
_MAX_ROUNDS = 12


async def newest_readable(
    db: Db, reach: Reach, words: Sequence[str], may_read_thread: Callable[[int], Awaitable[bool]]
) -> list[StoredText]:
    """Up to one more than `RESULTS`, newest first.

    Only Discord knows who is in a private thread, so whatever turns out to be hidden is left out of the next query.
    """
    threads: dict[int, bool] = {}
    for _ in range(_MAX_ROUNDS):
        page = await transcripts.newest(db, reach, words, PAGE)
        chosen = await preferences.of_members(db, [each.user_id for each in page])
        opted_out = {
            user_id
            for user_id, choices in chosen.items()
            if MemberPreferences.model_validate(choices).privacy is Privacy.OPTED_OUT
        }
        found = []
        for text in page:
            if text.parent_id and text.channel_id not in threads:
                threads[text.channel_id] = await may_read_thread(text.channel_id)
            if threads.get(text.channel_id, True) and not (text.note_id and text.user_id in opted_out):
                found.append(text)
                if len(found) > RESULTS:
                    return found
        if len(page) < PAGE:
            break
        closed = (thread_id for thread_id, is_open in threads.items() if not is_open)
        reach = replace(reach, hidden_ids=[*{*reach.hidden_ids, *opted_out, *closed}])
    return found
