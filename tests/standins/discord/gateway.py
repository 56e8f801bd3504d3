"""The websocket side: sessions, shards, intents and resuming."""

import asyncio
import collections
import contextlib
import json
import secrets
import time

from aiohttp import WSMsgType, web

from discord import Intents

INTENTS = Intents.VALID_FLAGS
DISPATCH, HEARTBEAT, IDENTIFY, PRESENCE, RESUME, RECONNECT = 0, 1, 2, 3, 6, 7
REQUEST_MEMBERS, INVALID_SESSION, HELLO, HEARTBEAT_ACK = 8, 9, 10, 11
REPLAY_LIMIT = 5000

Event = collections.namedtuple("Event", "name id at delivered")


class Connection:
    def __init__(self, socket, transport):
        self.socket, self.transport, self.session = socket, transport, None
        self.outbox = asyncio.Queue()
        self.requested_heartbeats = 0

    def send(self, op, data=None):
        self.outbox.put_nowait(json.dumps({"op": op, "d": data, "s": None, "t": None}))

    def close(self, code):
        """Close once what is queued has gone out."""
        self.detach()
        self.outbox.put_nowait(code)

    def detach(self):
        if self.session and self.session.connection is self:
            self.session.connection = None

    async def write(self):
        with contextlib.suppress(ConnectionError):
            while isinstance(frame := await self.outbox.get(), str):
                await self.socket.send_str(frame)
            await self.socket.close(code=frame)


class Session:
    def __init__(self, connection, intents, shard):
        self.id, self.connection, self.intents = secrets.token_hex(16), connection, intents
        self.shard, self.shard_count = shard
        self.sequence = self.confirmed = 0
        self.sent = collections.deque(maxlen=REPLAY_LIMIT)

    def serves(self, guild):
        return self.shard == ((guild.id >> 22) % self.shard_count if guild else 0)

    def dispatch(self, event, data):
        self.sequence += 1
        frame = json.dumps({"op": DISPATCH, "t": event, "s": self.sequence, "d": data})
        self.sent.append((self.sequence, frame))
        if self.connection:
            self.connection.outbox.put_nowait(frame)


class Gateway:
    def __init__(self, discord):
        self.discord = discord
        self.sessions, self.connections = {}, set()
        self.events = []  # every dispatch, with time.perf_counter() and whether anyone was connected
        self.identifies = self.resumes = 0
        self._open = asyncio.Event()
        self._open.set()

    @property
    def live(self):
        return [session for session in self.sessions.values() if session.connection]

    @property
    def connected(self):
        """Whether every shard has a connection."""
        live = self.live
        return bool(live) and len({session.shard for session in live}) == live[0].shard_count

    def dispatch(self, event, data, guild=None, intent=None, without_content=None):
        delivered = False
        for session in self.sessions.values():
            if session.serves(guild) and (intent is None or session.intents & INTENTS[intent]):
                hide = without_content and not session.intents & INTENTS["message_content"]
                session.dispatch(event, without_content() if hide else data)
                delivered |= session.connection is not None
        self.events.append(Event(event, data.get("id") and int(data["id"]), time.perf_counter(), delivered))
        return delivered

    def disconnect(self, *, resumable=True, hold=False, shard=None, code=4000):
        """Cut the bot off. With `hold`, it cannot get back in until `release()`.

        A resumable session replays what it missed; otherwise those events are lost.
        """
        if hold:
            self._open.clear()
        for session in list(self.sessions.values()):
            if shard in (None, session.shard):
                if session.connection and code == 4000:
                    # discord.py comes straight back when asked to, and backs off after a bare close.
                    session.connection.send(RECONNECT)
                if session.connection:
                    session.connection.close(code)
                if not resumable:
                    del self.sessions[session.id]

    def release(self):
        self._open.set()

    async def synced(self, timeout=10):
        """Wait until the bot has read every event so far. It costs one of its 120 sends a minute."""
        targets = {session: session.sequence for session in self.live}
        for session in targets:
            session.connection.requested_heartbeats += 1
            session.connection.send(HEARTBEAT)
        await self.discord.until(
            lambda: all(each.confirmed >= sequence or not each.connection for each, sequence in targets.items()),
            timeout,
            what="the bot to read its events",
        )

    def shut(self):
        self.release()
        for connection in self.connections:
            connection.transport.abort()

    async def serve(self, request):
        socket = web.WebSocketResponse(compress=False, timeout=1)
        connection = Connection(socket, request.transport)
        await socket.prepare(request)
        self.connections.add(connection)
        writer = asyncio.create_task(connection.write())
        try:
            await self._open.wait()
            connection.send(HELLO, {"heartbeat_interval": 41250})
            while (frame := await socket.receive()).type is WSMsgType.TEXT:
                message = json.loads(frame.data)
                self._receive(connection, message.get("op"), message.get("d"))
                self.discord.changed()
            session = connection.session
            if (
                frame.type is WSMsgType.CLOSE
                and frame.data in (1000, 1001)
                and session
                and session.connection is connection
            ):
                self.sessions.pop(session.id, None)
            connection.close(1000)
            await writer
        finally:
            writer.cancel()
            connection.detach()
            self.connections.discard(connection)
            self.discord.changed()
        return socket

    def _receive(self, connection, op, data):
        if op == HEARTBEAT:
            if connection.session:
                connection.session.confirmed = data or 0
            if connection.requested_heartbeats:
                # An acknowledgement would skew discord.py's idea of the latency.
                connection.requested_heartbeats -= 1
            else:
                connection.send(HEARTBEAT_ACK)
        elif op in (IDENTIFY, RESUME):
            if data.get("token", "").removeprefix("Bot ") != self.discord.token:
                connection.close(4004)
            elif op == IDENTIFY:
                self._identify(connection, data)
            else:
                self._resume(connection, data)
        elif connection.session is None:
            connection.close(4003)
        elif op == REQUEST_MEMBERS:
            self._send_members(connection.session, data)
        elif op != PRESENCE:
            self.discord.violate(f"unknown gateway opcode {op}")
            connection.close(4001)

    def _identify(self, connection, data):
        discord = self.discord
        portal = {
            "message_content": discord.message_content,
            "members": discord.members_intent,
            "presences": False,
        }
        if any(data["intents"] & INTENTS[name] and not enabled for name, enabled in portal.items()):
            return connection.close(4014)
        session = Session(connection, data["intents"], data.get("shard") or (0, 1))
        if not 0 <= session.shard < session.shard_count:
            return connection.close(4010)
        guilds = [guild for guild in discord.guilds.values() if guild.me and session.serves(guild)]
        if len(guilds) > 2500:
            return connection.close(4011)
        self.identifies += 1
        # A killed process never resumes, so its session would only pile up events.
        self.sessions = {key: old for key, old in self.sessions.items() if old.connection or old.shard != session.shard}
        self.sessions[session.id] = connection.session = session
        ready = {
            "v": 10,
            "user": discord.bot.payload(),
            "guilds": [{"id": str(guild.id), "unavailable": True} for guild in guilds],
            "session_id": session.id,
            "resume_gateway_url": discord.gateway_url,
            "shard": [session.shard, session.shard_count],
            "application": {"id": str(discord.bot.id), "flags": discord.application_flags},
        }
        session.dispatch("READY", ready)
        for guild in guilds if session.intents & INTENTS["guilds"] else ():
            session.dispatch("GUILD_CREATE", guild.full_payload() | {"unavailable": False})
        return None

    def _resume(self, connection, data):
        session, seen = self.sessions.get(data.get("session_id")), data.get("seq") or 0
        if session is None or seen < session.sent[0][0] - 1:
            connection.send(INVALID_SESSION, False)
            return
        self.resumes += 1
        session.connection, connection.session = connection, session
        for sequence, frame in session.sent:
            if sequence > seen:
                connection.outbox.put_nowait(frame)
        session.dispatch("RESUMED", {})

    def _send_members(self, session, data):
        guild = self.discord.guilds[int(data["guild_id"])]
        ids, query = {int(each) for each in data.get("user_ids") or []}, data.get("query") or ""
        if not (ids or query or session.intents & INTENTS["members"]):
            self.discord.violate("asked for a server's whole member list without the members intent")
            return
        found = [each for each in guild.members.values() if (each.id in ids if ids else each.name.startswith(query))]
        chunk = {"guild_id": str(guild.id), "chunk_index": 0, "chunk_count": 1, "nonce": data.get("nonce")}
        session.dispatch("GUILD_MEMBERS_CHUNK", chunk | {"members": [member.payload() for member in found]})
