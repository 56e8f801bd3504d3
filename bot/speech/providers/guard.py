"""Keeps typed URLs away from addresses that are not on the public internet."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from bot.errors import SetupError
from bot.speech.errors import Failure, SpeechError

Address = IPv4Address | IPv6Address

# Mapped, NAT64, site-local and multicast IPv6 addresses all lie outside this block.
_IPV6_UNICAST = ip_network("2000::/3")
# Ranges that `is_global` passes in some Python versions, then Azure's host agent.
_SPECIAL = [
    ip_network(block)
    for block in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20", "168.63.129.16")
]


def literal_address(host: str) -> Address | None:
    """The address that a host spells out, also as `127.1`, `0x7f000001` or `2130706433`."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host.rstrip(".")))
    return None


def is_public(address: Address) -> bool:
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in net for net in _SPECIAL)


class Guard(AbstractResolver):
    """As a session's resolver it judges the very addresses that are connected to, whatever DNS says later."""

    def __init__(self, resolver: AbstractResolver, allowed: Iterable[str], advice: str) -> None:
        self._resolver = resolver
        self._advice = advice
        self._networks: list[IPv4Network | IPv6Network] = []
        self._hosts: set[tuple[Address | str, int | None]] = set()
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry, strict=False))
            except ValueError:
                self._hosts.add(_host_and_port(entry))

    def check_literal(self, url: URL) -> None:
        """aiohttp connects to a literal address without asking the resolver."""
        host = url.raw_host or ""
        if (address := literal_address(host)) is not None and not self._permits(host, url.port, address):
            raise self._refusal()

    async def check(self, url: URL) -> None:
        self.check_literal(url)
        if literal_address(url.raw_host or "") is None:
            await self.resolve(url.raw_host or "", url.port or 0, socket.AF_UNSPEC)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await self._resolver.resolve(host, port, family)
        permitted = [result for result in results if self._permits(host, port, ip_address(result["host"]))]
        if not permitted:
            raise self._refusal()
        return permitted

    async def close(self) -> None:
        await self._resolver.close()

    def _permits(self, host: str, port: int | None, address: Address) -> bool:
        names = (host.rstrip("."), address)
        return (
            is_public(address)
            or any(address in network for network in self._networks)
            or any((name, listed) in self._hosts for name in names for listed in (port, None))
        )

    def _refusal(self) -> SpeechError:
        return SpeechError(Failure.ADDRESS, f"The URL leads to a private address. {self._advice}")


def _host_and_port(entry: str) -> tuple[Address | str, int | None]:
    with suppress(ValueError):
        url = URL(entry if "://" in entry else f"//{entry}")
        if url.raw_host and "*" not in url.raw_host:
            return literal_address(url.raw_host) or url.raw_host.rstrip("."), url.explicit_port
    raise SetupError("EARSHOT_ALLOWED_PRIVATE_HOSTS takes hosts, host:port pairs and networks like 10.0.0.0/8.")
