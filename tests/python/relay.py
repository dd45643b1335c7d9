"""Stands before a real service, and makes it seem full, or of a later release.

What is to be refused is passed on in a form that the service itself refuses, so its state is that
after a real refusal. Only the error's code is changed on the way back.
"""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np

from logitd.v1 import sampler_pb2 as pb

SERVICE = "logitd.v1.SamplerService"
NO_ROOM = pb.Error(code=pb.ERROR_CODE_EXHAUSTED, message="no room")
OUT_OF_RANGE = 2**31 - 1
CHANNEL_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]


class Relay:
    def __init__(self, service_address):
        self.refuses_row = None
        """Given a row's float32 logits, says whether to refuse it."""
        self.refuses_commands = False
        """Opens, forks and appends."""
        self.finish = None
        self._service_address = service_address
        methods = {
            "GetInfo": grpc.unary_unary_rpc_method_handler(self._get_info),
            "Stream": grpc.stream_stream_rpc_method_handler(self._stream),
        }
        handler = grpc.method_handlers_generic_handler(SERVICE, methods)
        self._server = grpc.server(ThreadPoolExecutor(16), [handler])
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.stop(None).wait()

    def _get_info(self, request, context):
        with grpc.insecure_channel(self._service_address, CHANNEL_OPTIONS) as channel:
            try:
                return channel.unary_unary(f"/{SERVICE}/GetInfo")(request)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

    def _stream(self, requests, context):
        refused_sequences, refused = set(), {}

        def forward():
            try:
                for request in map(pb.StreamRequest.FromString, requests):
                    commands = set(self._spoil_commands(request, refused_sequences))
                    refused[request.id] = (
                        commands,
                        set(self._spoil_rows(request, refused_sequences)),
                    )
                    yield request.SerializeToString()
            except grpc.RpcError:
                return

        with grpc.insecure_channel(self._service_address, CHANNEL_OPTIONS) as channel:
            replies = channel.stream_stream(f"/{SERVICE}/Stream")(forward())
            context.add_callback(replies.cancel)
            try:
                for reply in map(pb.StreamResponse.FromString, replies):
                    yield self._reword(reply, *refused[reply.request_id]).SerializeToString()
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

    def _spoil_commands(self, request, refused_sequences):
        for index, command in enumerate(request.commands):
            action = command.WhichOneof("action")
            if action == "close":
                refused_sequences.discard(command.sequence)
            elif command.sequence in refused_sequences:
                yield index
            elif self.refuses_commands and action in ("open", "fork", "append"):
                if action == "open":
                    command.open.parameters.top_p = OUT_OF_RANGE
                    refused_sequences.add(command.sequence)
                elif action == "fork":
                    command.sequence = OUT_OF_RANGE
                    refused_sequences.add(command.fork.sequence)
                else:
                    command.append.tokens.append(OUT_OF_RANGE)
                yield index

    def _spoil_rows(self, request, refused_sequences):
        step, refuses = request.step, self.refuses_row
        for index, sequence in enumerate(step.sequences):
            if sequence in refused_sequences:
                yield index
            elif refuses and refuses(
                np.frombuffer(request.logits, np.float32)[index * step.layout.width :][
                    : step.layout.width
                ]
            ):
                step.positions[index] = OUT_OF_RANGE
                yield index

    def _reword(self, reply, commands, rows):
        for result in reply.commands:
            if result.index in commands:
                result.error.CopyFrom(NO_ROOM)
        for failure in reply.rows.errors:
            if failure.row in rows:
                failure.error.CopyFrom(NO_ROOM)
        if self.finish is not None:
            reply.rows.finishes[:] = [each and self.finish for each in reply.rows.finishes]
        return reply
