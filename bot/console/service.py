"""The commands that run the bot or look after its data."""

from argparse import Namespace

from bot.backup import backup, restore
from bot.process import run_process
from bot.secrets import rotate_key
from bot.settings import Settings


async def main(settings: Settings, arguments: Namespace) -> bool:
    match arguments.command:
        case "backup":
            await backup(settings, arguments.file)
            print(f"Saved to {arguments.file}. It holds the key to all stored secrets, so keep it private.")
        case "restore":
            await restore(settings, arguments.file, replace=arguments.replace)
            print(f"Restored from {arguments.file}.")
        case "rotate-key":
            print(await rotate_key(settings))
        case command:
            await run_process(settings, gateway=command == "run")
    return True
