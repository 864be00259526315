"""An SMTP server with AUTH, run by Debian's Python: smtpd.py ADDRESS PORT PASSWORD"""

import asyncio
import sys
from importlib import import_module


async def serve(address: str, port: int, password: bytes) -> None:
    smtp = import_module("aiosmtpd.smtp")  # Debian's package, unknown to the type checker.
    server = await asyncio.get_running_loop().create_server(
        lambda: smtp.SMTP(
            object(),
            hostname="lab.test",
            auth_require_tls=False,
            auth_callback=lambda _mechanism, _user, given: given == password,
        ),
        address,
        port,
    )
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1], int(sys.argv[2]), sys.argv[3].encode()))
