"""The interpreter's lock, Ctrl-C, and the Runner."""

import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest

import quantiler
from python_support import ACCUMULATOR, CALIBRATION, DIGITS, DRAW, TWO_PORTS, same_bits, uniform

# Each call would take many minutes. Untouched zeros take no memory.
ENDLESS = f"""
import numpy as np, quantiler
model = quantiler.load({str(DIGITS)!r})
program = quantiler.compile(model, {str(CALIBRATION)!r})
many = [np.zeros((100_000, 1, 8, 8), np.float32)] * 10_000
calls = [
    lambda **more: quantiler.compile(model, many, **more),
    lambda **more: quantiler.calibrate(model, many, **more),
    lambda **more: quantiler.optimize(model, many, passes="quantize", **more),
    lambda **more: quantiler.run(model, many, **more),
    lambda **more: quantiler.run(program, many, **more),
    lambda **more: quantiler.verify(model, program, many, **more),
    lambda **more: quantiler.bench(program, seconds=600, **more),
]
"""


def test_ctrl_c_interrupts_native_work() -> None:
    # One batch of 8 GB in a sparse file, so that no Python code runs and sees the signal during the work.
    script = ENDLESS + (
        "import signal\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "many = np.memmap(__import__('tempfile').TemporaryFile(), np.float32, 'w+', shape=(30_000_000, 1, 8, 8))\n"
        "for call in calls:\n"
        "    try:\n"
        "        print('started', flush=True)\n"
        "        call()\n"
        "    except KeyboardInterrupt:\n"
        "        print('interrupted', flush=True)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as child:
        watchdog = threading.Timer(60, child.kill)
        watchdog.start()
        try:
            assert child.stdout is not None
            for _ in range(7):
                assert child.stdout.readline() == "started\n"
                time.sleep(0.15)
                child.send_signal(signal.SIGINT)
                assert child.stdout.readline() == "interrupted\n"
            assert child.wait() == 0
        finally:
            watchdog.cancel()
            child.kill()


def test_python_exits_cleanly_while_daemon_threads_work() -> None:
    script = ENDLESS + (
        "import threading, time\n"
        "def run_for_ever():\n"
        "    runner = quantiler.Runner(program)\n"
        "    while True: runner.run(many[0][0])\n"
        "threading.Thread(target=run_for_ever, daemon=True).start()\n"
        "threading.Thread(target=calls[0], daemon=True).start()\n"
        "threading.Thread(target=calls[3], kwargs={'progress': lambda _: time.sleep(0)}, daemon=True).start()\n"
        "time.sleep(0.2)\n"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, "")


def lets_another_thread_run(call: Callable[[], object]) -> bool:
    """Python is told never to switch threads by itself, so the other runs only if `call` lets go of the lock."""
    ran = []
    gate = threading.Lock()

    def wait_and_note() -> None:
        with gate:
            ran.append(True)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other = threading.Thread(target=wait_and_note)
        with gate:
            other.start()
        deadline = time.monotonic() + 5
        while not ran and time.monotonic() < deadline:
            call()
        result = bool(ran)
    finally:
        sys.setswitchinterval(interval)
    other.join()
    return result


def test_the_lock_is_released(digits: quantiler.Program, images: Any) -> None:
    model, stored, runner = quantiler.load(DIGITS), DIGITS.read_bytes(), quantiler.Runner(digits)
    for call in (
        lambda: quantiler.load(stored),
        lambda: quantiler.run(digits, images),
        lambda: runner.run(images[0]),
        lambda: quantiler.structural_hash(model),
        lambda: quantiler.compile(model, images),
        lambda: quantiler.calibrate(model, images),
        lambda: quantiler.optimize(model),
        lambda: quantiler.verify(model, digits, images),
        lambda: quantiler.bench(digits, seconds=0.01),
        digits.to_bytes,
    ):
        assert lets_another_thread_run(call)


def test_threads_share_a_model_and_a_program(digits: quantiler.Program, images: Any) -> None:
    model, wanted = quantiler.load(DIGITS), quantiler.run(digits, images)["probabilities"]
    with ThreadPoolExecutor(4) as pool:
        programs = [pool.submit(quantiler.compile, model, CALIBRATION) for _ in range(3)]
        runs = [pool.submit(quantiler.run, digits, images) for _ in range(8)]
    assert all(program.result().to_bytes() == digits.to_bytes() for program in programs)
    assert all(same_bits(outputs.result()["probabilities"], wanted) for outputs in runs)


def test_threads_take_turns_on_one_runner(digits: quantiler.Program, images: Any) -> None:
    runner, wanted = quantiler.Runner(digits), quantiler.run(digits, images)["probabilities"]
    with ThreadPoolExecutor(4) as pool:
        outputs = [output["probabilities"] for output in pool.map(runner.run, list(images) * 40)]
    assert same_bits(np.concatenate(outputs), np.tile(wanted, (40, 1)))
    assert all(output.flags.owndata for output in outputs)


def test_a_runner_keeps_state_until_it_is_reset() -> None:
    program = quantiler.compile(quantiler.load(ACCUMULATOR, state={"total": "before"}))
    assert ([spec.name for spec in program.inputs], [spec.name for spec in program.state]) == (["x"], ["before"])
    runner = quantiler.Runner(program)
    with ThreadPoolExecutor(4) as pool:
        totals = [output["total"][0, 1] for output in pool.map(runner.run, [[1, 2]] * 200)]
    assert sorted(totals) == list(range(2, 402, 2))
    runner.reset()
    assert runner.run([5, 6])["total"].tolist() == [[5, 6]]


def test_a_runner_takes_inputs_by_position_or_by_name() -> None:
    y, x = uniform(8, 3, seed=1), uniform(8, 3, seed=2)
    program = quantiler.compile(TWO_PORTS, (y, x), input_type="int8")
    wanted, runner = quantiler.run(program, (y, x))["difference"][:1], quantiler.Runner(program, engine="reference")
    assert list(runner.run(y[0], x[0])) == ["sum", "difference"]
    assert same_bits(runner.run(y[:1], x[:1].astype(">f8"))["difference"], wanted)
    assert same_bits(runner.run({"x": x[0], "y": y[0], "other": "ignored"})["difference"], wanted)
    with pytest.raises(quantiler.Error, match=r"'y': has the shape \[8,3\], but a runner takes one sample of \[1,3\]"):
        runner.run(y, x)
    with pytest.raises(quantiler.Error, match="no array named 'y'"):
        runner.run({"x": x[0]})
    with pytest.raises(TypeError, match=r"\['y', 'x'\], and got 1"):
        runner.run(y[0])


def test_a_runner_draws_anew() -> None:
    program = quantiler.compile(DRAW)
    runner = quantiler.Runner(program)
    assert same_bits(np.concatenate([runner.run()["noise"] for _ in range(3)]), quantiler.run(program, runs=3)["noise"])


def test_a_forked_process_goes_on_working() -> None:
    script = ENDLESS + (
        "import os, signal, sys\n"
        "idle, busy, rows = quantiler.Runner(program), quantiler.Runner(program), many[0][:64]\n"
        "wanted = quantiler.run(program, rows)['probabilities']\n"
        "busy._turn.acquire()\n"
        "if child := os.fork():\n"
        "    sys.exit(os.waitpid(child, 0)[1] != 0)\n"
        "signal.alarm(30)\n"
        "print((quantiler.run(program, rows)['probabilities'] == wanted).all())\n"
        "print((idle.run(rows[0])['probabilities'] == wanted[0]).all())\n"
        "try: busy.run(rows[0])\n"
        "except quantiler.Error as error: print('forked' in str(error))\n"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout) == (0, "True\nTrue\nTrue\n")
