"""Runs a model on TFLite Micro or on LiteRT's reference kernels, in a process of its own, since either may abort."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection

from ai_edge_litert import interpreter as litert
from tflite_micro.python.tflite_micro import runtime as micro

from model_builder import Array

# One array for each of a model's inputs, or of its outputs.
Sample = list[Array]
Peer = Callable[[bytes, Sequence[Sample], int], list[Sample]]

ARENA_BYTES = 64 << 20
PATIENCE_SECONDS = 300


def run_micro(model: bytes, samples: Sequence[Sample], output_count: int, is_stream: bool = False) -> list[Sample]:
    interpreter = micro.Interpreter.from_bytes(model, arena_size=ARENA_BYTES)
    results = []
    for sample in samples:
        if not is_stream:
            interpreter.reset()
        for index, array in enumerate(sample):
            interpreter.set_input(array, index)
        interpreter.invoke()
        results.append([interpreter.get_output(index).copy() for index in range(output_count)])
    return results


def run_litert(model: bytes, samples: Sequence[Sample], output_count: int) -> list[Sample]:
    interpreter = litert.Interpreter(
        model_content=model, experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    outputs = interpreter.get_output_details()
    results = []
    for sample in samples:
        interpreter.reset_all_variables()
        for details, array in zip(interpreter.get_input_details(), sample, strict=True):
            interpreter.set_tensor(details["index"], array)
        interpreter.invoke()
        results.append([interpreter.get_tensor(outputs[index]["index"]) for index in range(output_count)])
    return results


PEERS: dict[str, Peer] = {"Micro": run_micro, "Micro stream": partial(run_micro, is_stream=True), "LiteRT": run_litert}


def run_isolated(peer: str, model: bytes, samples: Sequence[Sample], output_count: int) -> list[Sample] | str:
    """The outputs of each sample, or why there are none."""

    def work(answer: Connection) -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        try:
            answer.send(PEERS[peer](model, samples, output_count))
        except (RuntimeError, ValueError) as error:
            answer.send(f"{peer} refused: {str(error).splitlines()[0]}")

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=work, args=(sender,))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(PATIENCE_SECONDS) else f"{peer} did not finish"
    except EOFError:
        return f"{peer} aborted"
    finally:
        child.kill()
        child.join()
