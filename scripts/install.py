"""Makes .venv hold the project and the pins of one requirements file. Uses the standard library only."""

import fcntl
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
UNFINISHED = VENV / "unfinished"


def stamp(requirements: str) -> Path:
    """A file whose name changes with the pins, the Python version and the project's place."""
    facts = (str(ROOT), sys.version_info[:2], (ROOT / requirements).read_bytes())
    return VENV / f"installed-{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"


def reusable() -> bool:
    """Whether .venv runs, has pip, was not left half-written and has not been moved."""
    pip = VENV / "bin" / "pip"
    return (
        Path(sys.prefix) == VENV
        and not UNFINISHED.exists()
        and pip.exists()
        and os.fsencode(VENV / "bin") in pip.read_bytes()
    )


def install(requirements: str, lock: int) -> None:
    print("Installing Earshot and its dependencies in .venv. This takes a minute or two.", flush=True)
    if not reusable():
        venv.create(VENV, clear=True, symlinks=True)
        UNFINISHED.touch()
        subprocess.run([PYTHON, "-Im", "ensurepip", "--default-pip"], check=True, stdout=subprocess.DEVNULL)
    UNFINISHED.touch()
    for old in VENV.glob("installed-*"):
        old.unlink()
    pip = [PYTHON, "-Im", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
    subprocess.run([*pip, "-r", requirements, "-e", "."], check=True, cwd=ROOT, pass_fds=[lock])
    stamp(requirements).touch()
    stamp("requirements.txt").touch()  # The development pins include these.
    UNFINISHED.unlink()


def main(requirements: str) -> None:
    lock = os.open(ROOT / "scripts", os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    if not (stamp(requirements).exists() and PYTHON.exists()):
        install(requirements, lock)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit(130)
    except subprocess.CalledProcessError:
        sys.exit("The installation failed (see above). Check the network and free disk space, and try again.")
    except OSError as error:
        sys.exit(f"{VENV} cannot be set up: {error.strerror}.")
