"""Serves `git-upload-pack` over SSH on loopback, and prints its port. Takes the host key and the authorized keys.

It runs in conda-forge's Python. OpenSSH's server will not start as root without an account of its own, and CI is root.
"""

import asyncio
import shlex
import sys

import asyncssh


async def upload_pack(session):
    pipe = asyncio.subprocess.PIPE
    path = shlex.split(session.command)[1]
    git = await asyncio.create_subprocess_exec("git", "upload-pack", "--", path, stdin=pipe, stdout=pipe)
    await session.redirect(stdin=git.stdin)
    while data := await git.stdout.read(2**16):
        session.stdout.write(data)
    session.exit(await git.wait())


async def serve(host_key, authorized):
    options = {"server_host_keys": [host_key], "authorized_client_keys": authorized, "encoding": None}
    server = await asyncssh.listen("127.0.0.1", 0, process_factory=upload_pack, **options)
    print(server.get_port(), flush=True)
    await server.wait_closed()


asyncio.run(serve(*sys.argv[1:]))
