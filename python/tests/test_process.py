"""The package as a part of a process: imports, threads, signals, forks and the command."""

import inspect
import json
import os
import re
import struct
import subprocess
import sys
import sysconfig
import threading
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import tensorwire as tw

from .helpers import ROOT, SAMPLES, run_python, write_onnx

USE_PROTOBUF = f"""
import tensorwire as tw
assert tw.load_weights({str(SAMPLES / "frozen_graph.pb")!r})
assert len(tw.find_tensors(tw.encode([1]), "tensorflow.TensorProto")) == 1
"""


def test_importing_needs_numpy_alone():
    others = "'grpc', 'torch', 'tensorflow', 'google.protobuf'"
    assert run_python(f"import sys, tensorwire; print({{{others}}} & set(sys.modules))") == "set()"


@pytest.mark.parametrize("order", ["first", "last", "last, after global imports"])
def test_it_shares_a_process_with_other_protobufs(order):
    if not all(map(find_spec, ["tensorflow", "onnx", "torch"])):
        pytest.skip("it needs TensorFlow, onnx and PyTorch")
    imports = "import onnx, torch, tensorflow as tf\n"
    if order == "first":
        imports = USE_PROTOBUF + imports
    elif order != "last":
        imports += """
import ctypes, re
for path in set(re.findall(r"/\\S*lib(?:protobuf|tensorflow_framework)\\.so\\S*", open("/proc/self/maps").read())):
    ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
"""  # noqa: E501
    use_others = """
assert tw.decode(tf.io.serialize_tensor(tf.ones(2) + 1).numpy()).tolist() == [2, 2]
onnx.checker.check_tensor(onnx.TensorProto.FromString(tw.encode(torch.ones(2), dialect="onnx")))
"""
    run_python(imports + USE_PROTOBUF + use_others)


def test_other_threads_run_during_long_work():
    wire = tw.encode(np.ones(1 << 24, "float32"), encoding="compact")
    ticks, stop = [], threading.Event()

    def tick():
        while not stop.wait(0.001):
            ticks.append(None)

    thread = threading.Thread(target=tick)
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The other thread now runs only if the GIL is given up.
    try:
        thread.start()
        ticks.clear()
        deadline = time.monotonic() + 30
        while not ticks and time.monotonic() < deadline:
            tw.decode(wire)
        assert ticks
    finally:
        sys.setswitchinterval(usual)
        stop.set()
        thread.join()


INTERRUPTED = """
import os, signal, threading, time, tensorwire as tw
def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
def interrupt():
    while not {when}:
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
start = time.monotonic()
threading.Thread(target=interrupt).start()
try:
    {call}
except KeyboardInterrupt:
    print("interrupted")
"""


def write_holes(path, count, size):
    """A model of zeros that takes no room on the disk."""
    header = {
        f"w{i}": {"dtype": "U8", "shape": [size], "data_offsets": [i * size, (i + 1) * size]}
        for i in range(count)
    }
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text)
    os.truncate(path, 8 + len(text) + count * size)


def test_ctrl_c_ends_a_load_and_its_worker():
    write_holes("m.safetensors", 512, 4 << 20)
    code = INTERRUPTED.format(when="peak() > 100 << 20", call="tw.load_weights('m.safetensors')")
    code += """
while "m.safetensors" in os.popen(f"ls -l /proc/{os.getpid()}/fd").read():
    time.sleep(0.01)
print(peak() < 1 << 30)
"""
    assert run_python(code).split() == ["interrupted", "True"]


def test_ctrl_c_ends_a_save_and_leaves_no_file():
    write_holes("m.safetensors", 512, 4 << 20)
    call = "tw.save_weights('out.safetensors', tw.open_weights('m.safetensors'))"
    assert run_python(INTERRUPTED.format(when="time.monotonic() > start + 0.1", call=call))
    assert os.listdir() == ["m.safetensors"]


def test_ctrl_c_ends_a_wait_for_a_pipe():
    os.mkfifo("pipe")
    code = INTERRUPTED.format(when="time.monotonic() > start + 0.1", call="tw.RecordReader('pipe')")
    assert run_python(code) == "interrupted"


def test_a_fork_after_use_harms_neither_process():
    run_python("""
        import gc, os, numpy as np, tensorwire as tw
        tw.save_weights("m.safetensors", {"w": np.ones(1 << 21)})
        model = tw.open_weights("m.safetensors", threads=2)
        assert model["w"][:].all()
        writer = tw.RecordWriter("a")
        for i in range(5000):
            writer.write(tw.encode_example({"id": i}))
        writer.close()
        count = lambda batches: sum(len(batch["id"]) for batch in batches)
        started, unstarted = (tw.read_examples("a", batch_size=10, threads=2) for _ in range(2))
        next(started)
        writer = tw.RecordWriter("b")
        writer.write(b"once")
        if os.fork() == 0:
            assert model["w"][:].all() and tw.load_weights("m.safetensors", threads=2)["w"].all()
            assert count(unstarted) == 5000
            try:
                next(started)
            except RuntimeError:
                del started, writer
                gc.collect()
                os._exit(0)
            os._exit(1)
        assert os.wait()[1] == 0
        assert count(started) == 4990 and count(unstarted) == 5000
        writer.close()
        assert list(tw.RecordReader("b")) == [b"once"]
    """)


def test_a_busy_daemon_thread_lets_the_process_exit():
    run_python("""
        import threading, time, numpy as np, tensorwire as tw
        wire = tw.encode(np.ones(1 << 16))
        def decode():
            while True:
                tw.decode(wire)
        for _ in range(4):
            threading.Thread(target=decode, daemon=True).start()
        time.sleep(0.05)
    """)


def test_the_command_is_installed():
    command = Path(sysconfig.get_path("scripts")) / "tensorwire"
    tw.save_weights("m.npz", {"w": np.ones(3)})
    listed = subprocess.run([command, "list", "--json", "m.npz"], capture_output=True, check=True)
    assert [row["shape"] for row in json.loads(listed.stdout)] == [[3]]
    failed = subprocess.run([command, "list", "absent"], capture_output=True)
    assert failed.returncode == 1 and b"absent" in failed.stderr
    assert tw.__version__ in subprocess.check_output([command, "--version"], text=True)


def test_every_public_name_has_a_docstring():
    assert (Path(tw.__file__).parent / "py.typed").exists()
    for name in set(tw.__all__) - {"Array", "Framework", "TensorLike"}:
        thing = getattr(tw, name)
        assert thing.__doc__, name
        for key, member in vars(thing).items():
            if not key.startswith("_") and (inspect.isfunction(member) or type(member) is property):
                assert member.__doc__, f"{name}.{key}"


def test_the_manuals_examples_run(onnx, torch, predict_address, mlserver_address):
    write_onnx(onnx, "model.onnx", np.zeros((4, 2), "float32"))
    os.symlink(SAMPLES / "keras_model", "saved_model")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) > 5
    names = {}
    for example in examples:
        code = example.replace("localhost:8500", predict_address)
        exec(code.replace("localhost:8001", mlserver_address), names)


def test_the_readmes_example_runs(monkeypatch):
    monkeypatch.chdir(ROOT)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["kernel"].shape[0] == 6
