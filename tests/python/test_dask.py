"""Calibration on a real cluster of processes on this machine, against one process."""

import itertools
import os
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

import quantiler
import quantiler.dask
from python_support import CALIBRATION, DIGITS, uniform

IMAGES = np.load(CALIBRATION)["image"]


def dense(batch: int, more_inputs: str = "", term: str = "tanh %x") -> bytes:
    return f"""graph(%x: f32[{batch},3]{more_inputs}) {{
      %w = constant f32[3,3] [0.3, -1, 0.21, 0.7, 0.013, -0.4, 0.5, 0.9, -0.77]
      %term = {term}
      %sum = add %x, %term
      %y = matmul %sum, %w
      return %y
    }}""".encode()


@pytest.fixture(scope="module")
def client(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            local_directory=tmp_path_factory.mktemp("workers"),
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def assert_same(client: Client, model: Any, sharded: Any, whole: Any, **options: Any) -> None:
    merged = quantiler.dask.calibrate(model, sharded, client=client, **options)
    assert merged.to_bytes() == quantiler.calibrate(model, whole, **options).to_bytes()


def test_every_kind_of_shard_gives_the_program_of_one_process(client: Client, tmp_path: Path) -> None:
    np.save(tmp_path / "part.npy", IMAGES[:7])
    shards = [
        tmp_path / "part.npy",
        IMAGES[7:8],
        {"image": IMAGES[8:20]},
        [IMAGES[20:23], IMAGES[23:30]],
        da.from_array(IMAGES[30:50], chunks=(6, 1, 4, 8)),
        client.submit(np.copy, IMAGES[50:60]),
        *(dask.delayed(np.copy)(IMAGES[first : first + 2]) for first in range(60, 100, 2)),
    ]
    seen: list[quantiler.Progress] = []
    merged = quantiler.dask.calibrate(DIGITS, shards, client=client, progress=seen.append)
    assert [(each.done, each.total) for each in seen] == [(done, 26) for done in range(27)]
    for method in ("minmax", "percentile", "mse", "entropy"):
        alone = quantiler.compile(DIGITS, IMAGES, calibration_method=method)
        assert quantiler.compile(DIGITS, statistics=merged, calibration_method=method).to_bytes() == alone.to_bytes()


def test_a_worker_is_killed_in_the_middle_of_a_shard(client: Client, tmp_path: Path) -> None:
    class Fatal:
        """A batch that kills the first process to read it. By then that has calibrated on those before it."""

        def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
            if not (tmp_path / "victim").exists():
                (tmp_path / "victim").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            (tmp_path / "heir").write_text(str(os.getpid()))
            return last

    last = IMAGES[99:]
    workers = set(client.run(os.getpid).values())
    shards: list[Any] = [IMAGES[first : first + 2] for first in range(0, 20, 2)]
    shards.insert(5, [IMAGES[20:99], Fatal()])
    assert_same(client, DIGITS, shards, IMAGES)

    victim, heir = (int((tmp_path / name).read_text()) for name in ("victim", "heir"))
    assert victim in workers
    assert heir != victim
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    assert not Path(f"/proc/{victim}").exists()


def test_chunks_are_cut_between_batches(client: Client) -> None:
    rows = uniform(31, 3)
    assert quantiler.dask.calibrate(dense(4), da.from_array(rows, chunks=3), client=client).samples == 7
    assert_same(client, dense(4), da.from_array(rows, chunks=(5, 2)), rows[:28])
    stacked = uniform(5, 4, 3)
    assert_same(client, dense(4), da.from_array(stacked, chunks=2), stacked)
    pair = {"x": uniform(8, 3), "z": uniform(2, 3, seed=1)}
    model = dense(4, ", %z: f32[1,3]", "tanh %z")
    assert_same(client, model, {"x": da.from_array(pair["x"], chunks=3), "z": pair["z"]}, pair)
    with pytest.raises(quantiler.Error, match=r"shards 0 to 2: .*its data ended with 2 of the 4 rows"):
        quantiler.dask.calibrate(dense(4), [rows[:4], rows[4:10], rows[10:14]], client=client)


def test_shards_of_a_model_that_draws_take_their_own_runs(client: Client, tmp_path: Path) -> None:
    for number in (1, 2, 10):
        np.save(tmp_path / f"{number}.npy", uniform(number, 3, seed=number))
    (tmp_path / "._1.npy").write_text("stray")
    assert_same(client, dense(1, term="random_normal shape=[1,3]"), tmp_path, tmp_path, seed=5)


def test_an_array_is_one_stream_for_a_model_with_state(client: Client) -> None:
    model = quantiler.load(dense(1, ", %before: f32[1,3]", "tanh %before"), state={"y": "before"})
    rows = uniform(12, 3)
    assert_same(client, model, da.from_array(rows, chunks=4), rows)
    assert_same(client, model, [rows[:5], rows[5:]], [rows[:5], rows[5:]])


def test_errors_name_the_shard(client: Client) -> None:
    with pytest.raises(quantiler.Error, match=r"shard 1: .*has the shape"):
        quantiler.dask.calibrate(DIGITS, [IMAGES, uniform(2, 5)], client=client)
    with pytest.raises(quantiler.Error, match="no shards"):
        quantiler.dask.calibrate(DIGITS, [], client=client)
    with pytest.raises(TypeError, match=r"each shard must be a path.*\[\[batch\] for batch in data\]"):
        quantiler.dask.calibrate(DIGITS, itertools.repeat([IMAGES, IMAGES]), client=client)
    with pytest.raises(quantiler.Error, match="no Dask client"):
        quantiler.dask.calibrate(DIGITS, [IMAGES])
    lazy = da.from_array(IMAGES, chunks=50)
    with pytest.raises(quantiler.Error, match="compute_chunk_sizes"):
        quantiler.dask.calibrate(DIGITS, lazy[lazy.sum(axis=(1, 2, 3)) > 0], client=client)


def test_an_exception_from_progress_stops_it(client: Client) -> None:
    def stop(progress: quantiler.Progress) -> None:
        raise InterruptedError(progress.stage)

    with pytest.raises(InterruptedError, match="calibrating"):
        quantiler.dask.calibrate(DIGITS, [IMAGES] * 4, client=client, progress=stop)
    assert_same(client, DIGITS, IMAGES, IMAGES)


def test_delayed_data_may_come_alone_or_as_an_arrays_chunks(client: Client) -> None:
    assert_same(client, DIGITS, dask.delayed(np.copy)(IMAGES), IMAGES)
    assert_same(client, DIGITS, da.from_array(IMAGES, chunks=40).to_delayed(), IMAGES)
