"""A web site: files of many sizes, a protected folder, and an application behind a proxy."""

import socket
import time
from functools import partial

from lab.network import Host
from lab.sandbox import PASSWORD, ROOT, USERS, run, write
from lab.scene import Scene
from lab.servers.simple import accept

SITE = ROOT / "site"
FILES = 60
LARGE_FILE = "large.bin"
XML_RESPONSE = '<?xml version="1.0" encoding="UTF-8"?>\n<methodResponse>{}</methodResponse>\n'
XML_BLOGS = "<params><param><value><array><data></data></array></value></param></params>"
XML_FAULT = (
    "<fault><value><struct><member><name>faultCode</name><value><int>403</int></value></member>"
    "<member><name>faultString</name><value><string>Incorrect username or password.</string>"
    "</value></member></struct></value></fault>"
)

NGINX = """
daemon off; master_process off; pid {base}.pid; error_log stderr crit;
events {{ worker_connections {connections}; }}
http {{
  access_log off; keepalive_timeout {idle}; keepalive_requests 100000;
  client_max_body_size 0; default_type text/html;
  client_body_temp_path /var/tmp; proxy_temp_path /var/tmp; fastcgi_temp_path /var/tmp;
  uwsgi_temp_path /var/tmp; scgi_temp_path /var/tmp;
  server {{
    listen {listen}:{port} {ssl} backlog=1024; root {root}/site;
    ssl_protocols TLSv1.2 {tls13}; ssl_certificate {root}/tls.crt;
    ssl_certificate_key {root}/tls.key;
    location /private/ {{ auth_basic lab; auth_basic_user_file {root}/htpasswd; }}
    location ~ ^/(app/|xmlrpc) {{ proxy_pass http://127.0.0.1:{app}; proxy_read_timeout 300; }}
  }}
}}
"""
LIGHTTPD = """
server.modules = ("mod_auth", "mod_authn_file", "mod_proxy", "mod_openssl")
server.document-root = "{root}/site"
server.bind = "{listen}"
server.port = {port}
server.max-fds = 8192
server.max-keep-alive-idle = {idle}
server.upload-dirs = ("/var/tmp")
index-file.names = ("index.html")
ssl.engine = "enable"
ssl.pemfile = "{root}/tls.crt"
ssl.privkey = "{root}/tls.key"
auth.backend = "plain"
auth.backend.plain.userfile = "{root}/passwords"
auth.require = ("/private/" => ("method" => "basic", "realm" => "lab", "require" => "valid-user"))
$HTTP["url"] =~ "^/(app/|xmlrpc)" {{
  proxy.server = ("" => (("host" => "127.0.0.1", "port" => {app})))
}}
"""


def web(scene: Scene, host: Host, port: int, tls: bool = False, connections: int = 4096) -> None:
    """nginx for training, lighttpd for the holdout."""
    publish_files(scene)
    if tls or not scene.holdout:
        make_certificate()
    app = 30000 + len(host.ports)
    refusal = scene.dice.choice(["200 OK", "200 OK", "401 Unauthorized", "403 Forbidden"])
    accept(host, app, partial(_application, refusal, scene.dice.size(100, 4000)), "127.0.0.1")
    base = f"web-{host.number}-{port}"
    template = scene.by_split(NGINX, LIGHTTPD if tls else _without_tls(LIGHTTPD))
    settings = template.format(
        root=ROOT,
        base=ROOT / base,
        listen="[::]" if host.v6 else "0.0.0.0",
        port=port,
        app=app,
        idle=scene.dice.choice([65, 75, 120]),
        connections=connections,
        ssl="ssl" if tls else "",
        tls13="TLSv1.3" if scene.dice.chance(0.6) else "",
    )
    program = scene.by_split("nginx -e stderr -c", "lighttpd -D -f")
    host.serve(f"{program} {write(base + '.conf', settings)}", port)


def _without_tls(settings: str) -> str:
    lines = settings.replace(', "mod_openssl"', "").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("ssl."))


def publish_files(scene: Scene) -> None:
    """Files named 0 to FILES - 1, smallest first, and one large file."""
    if SITE.exists():
        return
    dice = scene.dice
    words = " ".join(dice.word() for _ in range(200)) + "\n"
    sizes = sorted(dice.size(40, 60_000) for _ in range(FILES))
    pages = {str(number): size for number, size in enumerate(sizes)}
    pages |= {"index.html": dice.size(150, 3000), "private/index.html": dice.size(200, 3000)}
    for name, size in (pages | {LARGE_FILE: dice.size(2e6, 12e6)}).items():
        write(f"site/{name}", (words * (size // len(words) + 1))[:size])
    write("htpasswd", "".join(f"{user}:{{PLAIN}}{PASSWORD}\n" for user in USERS))
    write("passwords", "".join(f"{user}:{PASSWORD}\n" for user in USERS))


def make_certificate() -> None:
    if not (ROOT / "tls.crt").exists():
        run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
            " -subj /CN=lab.test -keyout tls.key -out tls.crt"
        )


def _application(refusal: str, page_size: int, connection: socket.socket) -> None:
    """/app/login and /xmlrpc.php check a password, /app/wait/N waits, all else echoes a size."""
    with connection.makefile("rb") as request:
        path = request.readline().decode().split(" ")[1]
        length = 0
        while line := request.readline().strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line.split(b":")[1])
        body = request.read(length)
    status, headers, page = "200 OK", "", f'{{"received": {len(body)}}}'
    if path.startswith("/app/wait/"):
        time.sleep(float(path.removeprefix("/app/wait/")))
    elif path == "/xmlrpc.php":
        page = XML_RESPONSE.format(XML_BLOGS if PASSWORD.encode() in body else XML_FAULT)
        headers = "Content-Type: text/xml\r\n"
    elif path == "/app/login" and PASSWORD.encode() in body:
        status, headers, page = "302 Found", "Location: /\r\nSet-Cookie: session=1\r\n", ""
    elif path == "/app/login":
        page = "<form method=post><input name=user><input name=password></form>".ljust(page_size)
        if body:
            status, page = refusal, "<p>Wrong name or password</p>" + page
    connection.sendall(
        f"HTTP/1.0 {status}\r\n{headers}Content-Length: {len(page)}\r\n\r\n{page}".encode()
    )
