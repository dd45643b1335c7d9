"""Times sampling on a GPU beside vLLM's seeded path and FlashInfer's fastest calls, and a decode
loop through the service beside one with a bare argmax."""

import argparse
from collections.abc import Iterable
from importlib.metadata import version

import cases
import torch
import transformers
from decode_loop import time_loops
from samplers import Line, time_samplers

import logitd


def print_samplers(lines: Iterable[Line]) -> None:
    print("Microseconds a step on the device, and in the last two columns on the host:\n")
    print(
        "| Case | Logits | Rows | Mask | Logprobs | Plain read | logitd | vLLM | FlashInfer "
        "| Times vLLM | Times FlashInfer | Of a plain read | logitd | vLLM |"
    )
    print("|---|---|--:|---|---|" + "--:|" * 9)
    for line in lines:
        ours, vllm, flashinfer = line.logitd.device, line.vllm.device, line.flashinfer.device
        times = line.read, ours, vllm, flashinfer
        ratios = vllm / ours, flashinfer / ours, ours / line.read
        cells = [
            line.case,
            line.source,
            str(line.rows),
            *("yes" if each else "no" for each in (line.masked, line.logprobs)),
            *(f"{each:.1f}" for each in (*times, *ratios, line.logitd.host, line.vllm.host)),
        ]
        print("| " + " | ".join(cells).replace("nan", "-") + " |", flush=True)


def print_loops(seconds: dict[str, float]) -> None:
    print("\n| Decode loop, 64 rows | Milliseconds a step | Over argmax |\n|---|--:|--:|")
    for name, each in seconds.items():
        print(f"| {name} | {each * 1e3:.3f} | {each / seconds['argmax'] - 1:+.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench gpu", description=__doc__)
    parser.add_argument("--address", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 16, 64, 256])
    parser.add_argument("--model", default=cases.DEFAULT_MODELS[0], help="for real logits and text")
    parser.add_argument("--only", choices=["samplers", "loop"])
    arguments = parser.parse_args()
    peers = ", ".join(f"{name} {version(name)}" for name in ("vllm", "flashinfer-python"))
    print(f"{torch.cuda.get_device_name()}; {peers}\n")
    with logitd.Client(arguments.address) as client:
        if arguments.only != "loop":
            print_samplers(time_samplers(client, arguments.rows, arguments.model, "cuda"))
        if arguments.only != "samplers":
            tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model)
            print_loops(time_loops(client, tokenizer, "cuda"))


if __name__ == "__main__":
    main()
