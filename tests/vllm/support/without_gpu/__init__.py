"""A platform on which vLLM's GPU worker and model runner compute with CPU tensors.

vLLM finds it through the entry point beside this package, in each process that it starts.
"""


def platform_name():
    return "without_gpu.platform.Platform"
