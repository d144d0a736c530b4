"""The example predict_server's resident memory after a burst of large calls."""

import time
import unittest
from pathlib import Path

import grpc

from served import CHANNEL_OPTIONS, served

MIB = 2**20
FLOAT, INT64 = 1, 9


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def request(dtype: int, count: int, values: bytes = b"", output: bytes = b"absent") -> bytes:
    tensor = bytes([8, dtype]) + field(2, field(2, b"\x08" + varint(count))) + values
    return (
        field(1, field(1, b"echo")) + field(2, field(1, b"x") + field(2, tensor)) + field(3, output)
    )


class Burst(unittest.TestCase):
    def check_burst(self, large: bytes, calls: int) -> None:
        server = self.enterContext(served())
        own_connection = [*CHANNEL_OPTIONS, ("grpc.use_local_subchannel_pool", 1)]
        methods = [
            self.enterContext(grpc.insecure_channel(server.address, own_connection)).unary_unary(
                "/tensorflow.serving.PredictionService/Predict"
            )
            for _ in range(4)
        ]
        small = request(FLOAT, 4, output=b"x")
        methods[0](small, timeout=60)
        before = server.resident_mib()
        for _ in range(3):
            burst = [method.future(large, timeout=120) for method in methods * (calls // 4)]
            codes = {call.code() for call in burst} - {grpc.StatusCode.RESOURCE_EXHAUSTED}
            self.assertEqual(codes, {grpc.StatusCode.INVALID_ARGUMENT})

        deadline = time.monotonic() + 20
        while server.resident_mib() > before + 60 and time.monotonic() < deadline:
            methods[0](small, timeout=60)
            time.sleep(0.01)
        print(f"{before:.0f} MiB before, {server.resident_mib():.0f} MiB after")
        self.assertLess(server.resident_mib(), before + 100)

    # The output that these want is absent, so inputs are decoded and no large reply is sent.

    def test_tiny_requests_that_imply_much(self) -> None:
        self.check_burst(request(FLOAT, 16 * MIB), 32)

    def test_varints_that_grow_eightfold(self) -> None:
        self.check_burst(request(INT64, 16 * MIB, field(10, b"\1" * 16 * MIB)), 8)

    def test_raw_floats(self) -> None:
        self.check_burst(request(FLOAT, 6 * MIB, field(4, bytes(24 * MIB))), 16)

    def test_a_compressed_request_is_not_inflated(self) -> None:
        server = self.enterContext(served())
        channel = self.enterContext(grpc.insecure_channel(server.address, CHANNEL_OPTIONS))
        method = channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
        zeros = request(FLOAT, 75 * MIB, field(4, bytes(300 * MIB)))
        for compression in (grpc.Compression.Gzip, grpc.Compression.Deflate):
            call = method.future(zeros, timeout=120, compression=compression)
            self.assertEqual(call.code(), grpc.StatusCode.UNIMPLEMENTED)
        status = Path(f"/proc/{server.pid}/status").read_text()
        peak_mib = int(status.split("VmHWM:")[1].split()[0]) / 1024
        print(f"{peak_mib:.0f} MiB at the peak")
        self.assertLess(peak_mib, 100)
