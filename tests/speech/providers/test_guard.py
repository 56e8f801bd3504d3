"""Only the functions that classify ever see an address other than loopback. Nothing connects to one."""

import socket
from ipaddress import ip_address

import pytest
from aiohttp.abc import AbstractResolver

from bot.errors import SetupError
from bot.settings import Settings
from bot.speech.contracts import Hints, Slot
from bot.speech.errors import Failure
from bot.speech.providers.guard import Guard, is_public, literal_address
from bot.speech.providers.service import Providers
from tests.speech.providers.support import fails_as
from tests.standins.providers import STAND_INS, Speaches, WhisperLive


class FakeResolver(AbstractResolver):
    def __init__(self, *addresses):
        self.addresses = addresses

    async def resolve(self, host, port=0, family=socket.AF_INET):
        found = {"hostname": host, "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        return [found | {"host": address} for address in self.addresses]

    async def close(self):
        pass


def providers(*allowed):
    """To these, every name means loopback."""
    settings = Settings(_env_file=None, allowed_private_hosts=allowed)
    return Providers(settings, resolver=FakeResolver("127.0.0.1"))


@pytest.mark.parametrize(
    "host",
    """127.0.0.1 127.1 2130706433 0x7f000001 0177.0.0.1 127.0.0.1. 0 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1
    169.254.1.1 100.64.0.1 192.0.0.9 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::ffff:127.0.0.1
    ::ffff:8.8.8.8 ::127.0.0.1 64:ff9b::7f00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 fc00::1 fe80::1%eth0 fec0::1
    ff02::1""".split(),  # noqa: SIM905
)
def test_not_public(host):
    assert not is_public(literal_address(host))


def test_public():
    assert is_public(ip_address("8.8.8.8"))
    assert is_public(ip_address("2606:4700::1111"))
    assert literal_address("speech.example") is None


async def test_only_the_public_addresses_of_a_name_are_given_out():
    guard = Guard(FakeResolver("127.0.0.1", "8.8.8.8", "::1"), (), "")
    assert [result["host"] for result in await guard.resolve("mixed.test", 80)] == ["8.8.8.8"]


@pytest.mark.parametrize("kind", [kind for kind in STAND_INS.values() if not kind.hosted])
@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a.test"])
async def test_loopback_is_refused_however_it_is_spelt(kind, host):
    async with kind() as service, providers() as guarded:
        endpoint = service.endpoint(url=f"http://{host}:{service.port}")
        for check in (guarded.check_address, guarded.check):
            with fails_as(Failure.ADDRESS):
                await check(endpoint)
    assert not service.requests


@pytest.mark.parametrize("kind", [Speaches, WhisperLive])
async def test_the_guard_acts_on_the_connection_itself(kind, clip):
    resolver = FakeResolver("127.0.0.2")
    settings = Settings(_env_file=None, allowed_private_hosts=("127.0.0.2",))
    async with kind() as service, Providers(settings, resolver=resolver) as guarded:
        endpoint = service.endpoint(url=f"rebinding.test:{service.port}")
        await guarded.check_address(endpoint)
        resolver.addresses = ("127.0.0.1",)
        with fails_as(Failure.ADDRESS):
            await guarded.transcriber(endpoint).transcribe(clip, Hints(), print)
    assert not service.requests


@pytest.mark.parametrize(
    ("entry", "host", "is_allowed"),
    [
        ("a.test", "A.test", True),
        ("a.test:{port}", "a.test", True),
        ("http://a.test:{port}/v1", "a.test", True),
        ("127.0.0.0/8", "a.test", True),
        ("127.0.0.1", "127.0.0.1", True),
        ("127.0.0.1:{port}", "127.0.0.1", True),
        ("127.0.0.1:1", "127.0.0.1", False),
        ("a.test", "b.a.test", False),
        ("a.test", "127.0.0.1", False),
        ("127.0.1.0/24", "a.test", False),
    ],
)
async def test_the_operator_can_allow_a_host_but_never_for_a_member(entry, host, is_allowed):
    async with Speaches(models=("whisper",)) as service, providers(entry.format(port=service.port)) as guarded:
        url = f"http://{host}:{service.port}"
        if is_allowed:
            assert await guarded.models(service.endpoint(url=url), Slot.TRANSCRIPTION)
        # By now an allowed server has left an open connection and a cached catalogue.
        with fails_as(Failure.ADDRESS):
            await guarded.models(service.endpoint(url=url, personal=is_allowed), Slot.TRANSCRIPTION)
    assert len(service.requests) == is_allowed


@pytest.mark.parametrize("entry", ["*", "a.test:port"])
def test_a_bad_allowed_host_is_a_setup_error(entry):
    with pytest.raises(SetupError, match="EARSHOT_ALLOWED_PRIVATE_HOSTS"):
        providers(entry)
