"""CUDA tensors, and a way to hold their stream up.

Without a GPU the tensors only say that they are CUDA ones, the double of the driver runs the
kernels on them, and the parts of `torch.cuda` that the client uses become calls to the double.
"""

import ctypes
import threading
from contextlib import contextmanager, nullcontext
from ctypes import byref, c_size_t, c_uint32, c_void_p
from functools import wraps
from types import SimpleNamespace

import pytest
import torch

from harness import PROGRAM

EMULATED = not torch.cuda.is_available()
only_emulated = pytest.mark.skipif(not EMULATED, reason="it asks the double")

_DOUBLE = PROGRAM.parent / "tests/cuda/double/libcuda.so.1"
driver = ctypes.CDLL(str(_DOUBLE) if EMULATED else "libcuda.so.1")
_context = c_void_p()
assert driver.cuInit(0) == driver.cuDevicePrimaryCtxRetain(byref(_context), 0) == 0


def call(name, *arguments):
    assert driver.cuCtxPushCurrent_v2(_context) == 0
    try:
        assert getattr(driver, name)(*arguments) == 0, name
    finally:
        driver.cuCtxPopCurrent_v2(byref(c_void_p()))


def _made_by(name, before=(), after=()):
    handle = c_void_p()
    call(name, *before, byref(handle), *after)
    return handle


def _current():
    return c_void_p(torch.cuda.current_stream().cuda_stream)


_gate = _made_by("cuMemHostAlloc", after=(c_size_t(4), 2))
_opened = c_uint32.from_address(_gate.value)
_opened.value = 0


@contextmanager
def held():
    """Nothing that is put on the current stream in here runs until the end."""
    call("cuStreamWaitValue32_v2", _current(), _gate, _opened.value + 1, 0)
    try:
        yield
    finally:
        _opened.value += 1
        torch.cuda.synchronize()


def copy(target, source):
    """In the current stream's order, which PyTorch's own copy is not in under emulation."""
    addresses = c_void_p(target.data_ptr()), c_void_p(source.data_ptr())
    call("cuMemcpyAsync", *addresses, c_size_t(source.nbytes), _current())


def on_gpu(values, dtype=None):
    tensor = torch.as_tensor(values, dtype=dtype)
    return tensor.clone().as_subclass(_Tensor) if EMULATED else tensor.cuda()


def using(ordinal):
    """A context in which `on_gpu` is on that GPU. The double's second is only a stream's claim."""
    if not EMULATED:
        return torch.cuda.device(ordinal)
    stream = _Stream()
    stream.device = SimpleNamespace(index=ordinal)
    return torch.cuda.stream(stream)


def place(model):
    """Has a transformers model give its logits on the GPU."""
    if not EMULATED:
        return model.cuda()
    model.get_output_embeddings().register_forward_hook(lambda _, __, logits: on_gpu(logits))
    return model


class _Tensor(torch.Tensor):
    is_cuda, is_cpu = True, False

    def record_stream(self, _):
        pass

    def cpu(self):
        return self.as_subclass(torch.Tensor)


class _Stream:
    device = SimpleNamespace(index=0)

    def __init__(self):
        self.handle = _made_by("cuStreamCreate", after=[1])
        self.cuda_stream = self.handle.value

    def wait_stream(self, other):
        event = _made_by("cuEventCreate", after=[0])
        call("cuEventRecord", event, other.handle)
        call("cuStreamWaitEvent", self.handle, event, 0)
        call("cuEventDestroy_v2", event)


class _Event:
    def __init__(self, blocking=False):
        self.handle = _made_by("cuEventCreate", after=[0])

    def record(self, stream):
        call("cuEventRecord", self.handle, stream.handle)

    def synchronize(self):
        call("cuEventSynchronize", self.handle)


class _Graph:
    def replay(self):
        call("cuGraphLaunch", self.handle, _current())


def _without_pinning(make):
    return wraps(make)(lambda *given, pin_memory=False, **named: make(*given, **named))


def _emulate():
    default, chosen = _Stream(), threading.local()

    @contextmanager
    def stream(new):
        old, chosen.stream = torch.cuda.current_stream(), new
        try:
            yield
        finally:
            chosen.stream = old

    @contextmanager
    def graph(captured):
        with stream(_Stream()):
            call("cuStreamBeginCapture_v2", _current(), 0)
            try:
                yield
            finally:
                captured.handle = _made_by("cuStreamEndCapture", before=[_current()])

    driver.cuda_double_adopt_host_memory()
    # A device context notes PyTorch's constructors at its first use, and must note the real ones.
    with torch.device("meta"):
        torch.empty(0)
    torch.empty, torch.tensor = _without_pinning(torch.empty), _without_pinning(torch.tensor)
    vars(torch.cuda).update(
        CUDAGraph=_Graph,
        Event=_Event,
        Stream=_Stream,
        current_device=lambda: 0,
        current_stream=lambda _=None: getattr(chosen, "stream", default),
        device=nullcontext,
        graph=graph,
        is_initialized=lambda: True,
        stream=stream,
        synchronize=lambda: call("cuCtxSynchronize"),
    )


_emulate() if EMULATED else torch.cuda.init()
# Idle threads of PyTorch spin, and would starve the emulated kernels and the service.
torch.set_num_threads(1)
