"""A reverse proxy on loopback that holds the certificate, as an office's web server would."""

import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PREFIX = "/clerical"


def write_certificate(path):
    """A self-signed certificate with its key, in one PEM file."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(private + builder.sign(key, hashes.SHA256()).public_bytes(pem))
    return path


@contextmanager
def tls_proxy(port, folder):
    """Pass what comes under PREFIX on to `port`. Gives the address, and each path asked for."""
    paths = []

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            paths.append(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = dict(self.headers) | {"Host": f"127.0.0.1:{port}"}
            upstream = HTTPConnection("127.0.0.1", port)
            try:
                upstream.request(self.command, self.path.removeprefix(PREFIX), body, headers)
                reply = upstream.getresponse()
                self.send_response_only(reply.status)
                for header in reply.getheaders():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.read())
            except ConnectionRefusedError:
                self.send_error(502)
            finally:
                upstream.close()

        do_GET = do_POST = forward

        def log_message(self, *_):
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(write_certificate(folder / "proxy.pem"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        server.socket = context.wrap_socket(
            server.socket, server_side=True, do_handshake_on_connect=False
        )
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}{PREFIX}", paths
        finally:
            server.shutdown()
