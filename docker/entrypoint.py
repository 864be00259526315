#!/opt/idsd/bin/python-net-raw -I
"""The image's `idsd`: switches on NET_RAW if the container was granted it.

Docker's `cap_add` only widens a non-root process's bounding set. So the interpreter above carries
the file capability `cap_net_raw=p`. With `=ep` the kernel would refuse to start it in a container
that lacks NET_RAW, even for a replay.
"""

import ctypes

from idsd.cli import main

CAPABILITY_VERSION_3 = 0x20080522
EFFECTIVE, PERMITTED = 0, 1
PR_SET_NO_NEW_PRIVS = 38

libc = ctypes.CDLL(None)
header = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0)
capabilities = (ctypes.c_uint32 * 6)()
libc.capget(header, capabilities)
capabilities[EFFECTIVE] = capabilities[PERMITTED]
libc.capset(header, capabilities)  # if it fails, idsd says which capability it lacks
libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)

main()
