"""llama.cpp's own samplers, which run without a model."""

import ctypes
import os
from ctypes import c_bool, c_float, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path

import numpy as np

CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])
BIAS = np.dtype([("token", np.int32), ("bias", np.float32)])
# The public function needs a model's vocabulary. This one takes its breakers as tokens.
INIT_DRY = "_Z30llama_sampler_init_dry_testingiffiiRKSt6vectorIS_IiSaIiEESaIS1_EE"


class Candidates(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_size_t), ("selected", c_int64), ("sorted", c_bool))


def load():
    prefix = os.environ.get("LOGITD_LLAMA_PREFIX")
    return ctypes.CDLL(str(next(Path(prefix).glob("lib*/libllama.so")))) if prefix else None


def _vector(array):
    """The three pointers of a std::vector."""
    end = array.ctypes.data + array.nbytes
    return np.array([array.ctypes.data, end, end], np.uintp)


class Chain:
    """The chain that llama.cpp's common sampler builds, without its last draw."""

    def __init__(self, library, width, options, breakers=()):
        self.library = library
        self.samplers = []
        self._add_adjustments(width, options)
        if options.get("dry_multiplier") and options.get("dry_window") != 0:
            self._add_dry(options, breakers)
        keep = c_size_t(options.get("min_keep", 0))

        def number(name, default):
            return c_float(options.get(name, default))

        self._add("top_n_sigma", number("top_n_sigma", -1))
        self._add("top_k", options.get("top_k", 0))
        self._add("typical", number("typical_p", 1), keep)
        self._add("top_p", number("top_p", 1), keep)
        self._add("min_p", number("min_p", 0), keep)
        self._add("xtc", number("xtc_probability", 0), number("xtc_threshold", 0.1), keep, 1)
        dynamic = number("dynatemp_range", 0), number("dynatemp_exponent", 1)
        self._add("temp_ext", number("temperature", 1), *dynamic)
        if "mirostat_tau" in options:
            steering = number("mirostat_tau", 0), number("mirostat_eta", 0.1)
            self._add("mirostat_v2", c_uint32(1), *steering)

    def _add(self, name, *arguments):
        function = self.library[name if name == INIT_DRY else f"llama_sampler_init_{name}"]
        function.restype = c_void_p
        self.samplers.append(c_void_p(function(*arguments)))

    def _add_adjustments(self, width, options):
        biases = np.array(list(options.get("logit_bias", {}).items()), BIAS)
        self._add("logit_bias", width, len(biases), c_void_p(biases.ctypes.data))
        penalties = {"repetition_penalty": 1, "frequency_penalty": 0, "presence_penalty": 0}
        strengths = (c_float(options.get(name, off)) for name, off in penalties.items())
        self._add("penalties", options.get("penalty_window", 64), *strengths)

    def _add_dry(self, options, breakers):
        tokens = [np.array([token], np.int32) for token in breakers]
        lists = np.array([_vector(each) for each in tokens], np.uintp)
        vector = _vector(lists)
        self._add(
            INIT_DRY,
            c_int32(4096),
            c_float(options.get("dry_multiplier", 0)),
            c_float(options.get("dry_base", 1.75)),
            options.get("dry_allowed_length", 2),
            options.get("dry_window", -1),
            c_void_p(vector.ctypes.data),
        )

    def accept(self, tokens):
        for sampler in self.samplers:
            for token in tokens:
                self.library.llama_sampler_accept(sampler, token)

    def apply(self, logits):
        """Returns the probabilities, and the token if a sampler drew one."""
        storage = np.zeros(len(logits), CANDIDATE)
        storage["id"], storage["logit"] = np.arange(len(logits)), logits
        candidates = Candidates(storage.ctypes.data, len(storage), -1, False)
        for sampler in self.samplers:
            self.library.llama_sampler_apply(sampler, ctypes.byref(candidates))
        left = storage[(candidates.data - storage.ctypes.data) // CANDIDATE.itemsize :]
        left = left[: candidates.size]
        weights = np.zeros(len(logits))
        weights[left["id"]] = np.exp(left["logit"].astype(np.float64) - left["logit"].max())
        token = int(left["id"][candidates.selected]) if candidates.selected >= 0 else None
        return weights / weights.sum(), token

    def close(self):
        for sampler in self.samplers:
            self.library.llama_sampler_free(sampler)
