"""Where the proxy listens."""

import errno
import os
import socket


def free_port(host: str, *choices: int) -> int:
    """The first of these ports that can be bound, where 0 means any."""
    cause = ""
    for port in choices:
        try:
            with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                return int(probe.getsockname()[1])
        except (OSError, TypeError, UnicodeError) as error:
            number = getattr(error, "errno", None)
            if number == errno.EADDRINUSE:
                cause = "the port is in use. Choose another with --port"
            elif number == errno.EACCES:
                cause = f"{os.strerror(number).lower()}. Choose another port with --port"
            else:
                cause = "that is not an address of this machine. Choose another with --host"
    raise OSError(f"cannot listen on {host}:{choices[-1]}: {cause}")


def local_url(host: str, port: int) -> str:
    """The URL by which a client on this machine reaches that address."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
