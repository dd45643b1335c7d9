"""Raw calls that show a certificate or a token."""

from queue import SimpleQueue

import grpc

from harness import PATIENCE_SECONDS

OK, UNAVAILABLE = grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE
UNAUTHENTICATED = grpc.StatusCode.UNAUTHENTICATED
OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
FIRST, SECOND = "first-token-0123456789", "second-token-0123456789"


def connect(address, authority=None, identity=None, options=()):
    if authority is None:
        return grpc.insecure_channel(address, OPTIONS)
    files = [authority.certificate, *(reversed(identity) if identity else [])]
    credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
    return grpc.secure_channel(address, credentials, [*OPTIONS, *options])


def call(channel, header=None):
    metadata = [("authorization", header)] if header else []
    try:
        get_info = channel.unary_unary("/logitd.v1.SamplerService/GetInfo")
        get_info(b"", metadata=metadata, timeout=PATIENCE_SECONDS)
    except grpc.RpcError as error:
        return error.code()
    return OK


def call_once(address, authority=None, identity=None, header=None):
    with connect(address, authority, identity) as channel:
        return call(channel, header)


def tls_flags(identity):
    return ["--tls-certificate", identity.certificate, "--tls-key", identity.key]


class OpenStream:
    """One that has been answered, and that ends with its channel."""

    def __init__(self, channel, token=None):
        self._requests = SimpleQueue()
        self.call = channel.stream_stream("/logitd.v1.SamplerService/Stream")(
            iter(self._requests.get, None),
            metadata=[("authorization", f"Bearer {token}")] if token else [],
            timeout=PATIENCE_SECONDS,
        )
        self.call.add_callback(lambda: self._requests.put(None))
        self.ping()

    def ping(self):
        self._requests.put(b"")
        next(self.call)
