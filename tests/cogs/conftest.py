from tests.cogs.as_member import bob, scene

__all__ = ["bob", "scene"]
