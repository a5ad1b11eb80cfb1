"""Finds out where NATS is and how to log in: from a credential file, or from a data folder."""

import json
import os
import ssl
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from truefill.errors import ConnectError

StrPath = str | os.PathLike[str]

_MAX_FILE_BYTES = 1 << 20
_SERVICES = ("ingest", "fsm", "reconciler", "projector")


class NotYet(ConnectError):
    """The instance is starting."""


class Secret:
    """A password that prints as nothing, also among a traceback's variables."""

    def __init__(self, text: str) -> None:
        self.reveal: Callable[[], str] = lambda: text

    def __repr__(self) -> str:
        return "(hidden)"


@dataclass(frozen=True)
class Login:
    """All that a connection needs."""

    url: str
    user: str
    password: Secret
    accounts: tuple[str, ...]
    strategy: str = ""
    """The one strategy that the login is confined to, if it is."""
    credential: str = ""
    """The name of the credential, unless it is a data folder's own login."""
    inbox: str = "_INBOX"
    tls: ssl.SSLContext | None = None
    tls_host: str | None = None
    creds_file: str | None = None
    embedded: bool = False


def locate(credential: StrPath | None, data: StrPath | None) -> Callable[[], Login]:
    """Returns what reads the login. Each connection reads it again, and so follows a new port or secret."""
    if credential is not None and data is not None:
        raise ValueError("give a credential file or a data folder, not both")
    if credential is None and data is None:
        credential = os.environ.get("TRUEFILL_CREDENTIAL") or None
    if credential is None:
        return partial(_from_folder, _absolute(data or os.environ.get("TRUEFILL_DATA") or _default_folder()))
    if '"secret"' in os.fspath(credential):
        raise ConnectError("the credential must be the path of a file, and not its contents")
    return partial(_from_credential, _absolute(credential))


def _absolute(path: StrPath) -> Path:
    return Path(path).expanduser().absolute()


def _default_folder() -> Path:
    base = Path(os.environ.get("XDG_DATA_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".local" / "share") / "truefill"


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConnectError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > _MAX_FILE_BYTES:
        del data
        raise ConnectError(f"{path} is larger than 1 MiB")
    return data.decode(json.detect_encoding(data), "replace")


def _read_json(path: Path) -> dict[str, Any]:
    """Gives nothing for what is not a JSON object, as the decoder's own error holds the whole text."""
    try:
        fields = json.loads(_read_text(path))
    except (ValueError, RecursionError):
        return {}
    if not isinstance(fields, dict):
        return {}
    secret = fields.pop("secret", None)
    return fields | ({"secret": Secret(secret)} if secret and isinstance(secret, str) else {})


def _from_credential(path: Path) -> Login:
    match _read_json(path):
        case {
            "name": str(name),
            "secret": Secret() as secret,
            "role": "strategy" | "operator" | "analyst" as role,
            "accounts": [_, *_] as accounts,
            "nats_url": str(url),
        } as fields if name and url:
            tls = _trusting(path, cadata=fields["ca"]) if fields.get("ca") else None
            strategy = name if role == "strategy" else ""
            return Login(url, name, secret, tuple(map(str, accounts)), strategy, name, f"_INBOX.{name}", tls)
    raise ConnectError(f"{path} is not a credential file: `truefill access create` writes one")


def _trusting(source: Path, **authorities: Any) -> ssl.SSLContext:
    # Not create_default_context, which from Python 3.13 refuses certificates that every other client takes.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # The authority need not be a root.
    try:
        context.load_verify_locations(**authorities)
    except (OSError, TypeError, ValueError) as error:
        raise ConnectError(f"{source} gives no certificate authority that can be used: {error}") from None
    return context


def _from_folder(folder: Path) -> Login:
    path = folder / "instance.json"
    instance = _read_json(path) if os.access(path, os.F_OK) else {}
    nats, embedded = instance.get("nats", {}), instance.get("embedded_nats", False)
    # The lock shows that the port is still ours, so that whoever took it since is not offered the password.
    if not nats.get("url") or (embedded and not _running(folder, "nats")):
        if any(_running(folder, part) for part in ("nats", *_SERVICES)):
            raise NotYet(f"NATS is not running in {folder}")
        raise ConnectError(
            f"Truefill is not running in {folder}: start it with `truefill up`, "
            "or name a credential file (TRUEFILL_CREDENTIAL) or another data folder (TRUEFILL_DATA)"
        )
    tls = _trusting(path, cafile=nats["ca_file"]) if nats.get("ca_file") else None
    password, accounts = _password(nats.get("password", {})), tuple(instance.get("accounts") or ())
    login = Login(nats["url"], nats.get("user", ""), password, accounts, tls=tls, creds_file=nats.get("creds_file"))
    if not embedded:
        return login
    # The name in its certificate need not resolve on its own machine.
    endpoint = instance.get("endpoints", {}).get("nats", {})
    ip, host = endpoint.get("ip", "127.0.0.1"), endpoint.get("host")
    url = f"{'tls' if host else 'nats'}://{f'[{ip}]' if ':' in ip else ip}:{instance['ports']['nats']}"
    tls = _trusting(path, cadata=endpoint["ca"]) if endpoint.get("ca") else None
    return replace(login, url=url, tls=tls, tls_host=host, embedded=True)


def _password(source: dict[str, str]) -> Secret:
    if "file" in source:
        return Secret(_read_text(Path(source["file"])).strip())
    if "env" in source and not os.environ.get(source["env"]):
        raise ConnectError(f"the environment variable {source['env']}, which holds the password of NATS, is not set")
    return Secret(os.environ.get(source.get("env", ""), "").strip())


def _running(folder: Path, part: str) -> bool:
    try:
        with (folder / "locks" / part).open("rb") as lock:
            import fcntl  # Windows lacks it, and can use a credential file.

            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
