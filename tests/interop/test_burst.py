"""The example predict_server's resident memory after a burst of large calls."""

import time
import unittest

import grpc

from served import CHANNEL_OPTIONS, served

MIB = 2**20
FLOAT, INT64 = 1, 9


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def request(model: bytes, dtype: int, count: int, values: bytes = b"") -> bytes:
    tensor = bytes([8, dtype]) + field(2, field(2, b"\x08" + varint(count))) + values
    return field(1, field(1, model)) + field(2, field(1, b"x") + field(2, tensor))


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
        small = request(b"echo", FLOAT, 4)
        methods[0](small, timeout=60)
        before = server.resident_mib()
        for _ in range(3):
            burst = [method.future(large, timeout=120) for method in methods * (calls // 4)]
            codes = {call.code() for call in burst} - {grpc.StatusCode.RESOURCE_EXHAUSTED}
            self.assertEqual(codes, {grpc.StatusCode.NOT_FOUND})

        deadline = time.monotonic() + 20
        while server.resident_mib() > before + 60 and time.monotonic() < deadline:
            methods[0](small, timeout=60)
            time.sleep(0.01)
        print(f"{before:.0f} MiB before, {server.resident_mib():.0f} MiB after")
        self.assertLess(server.resident_mib(), before + 100)

    # The model is unknown, so inputs are decoded and no large reply is sent.

    def test_tiny_requests_that_imply_much(self) -> None:
        self.check_burst(request(b"none", FLOAT, 16 * MIB), 32)

    def test_varints_that_grow_eightfold(self) -> None:
        self.check_burst(request(b"none", INT64, 16 * MIB, field(10, b"\1" * 16 * MIB)), 8)

    def test_raw_floats(self) -> None:
        self.check_burst(request(b"none", FLOAT, 6 * MIB, field(4, bytes(24 * MIB))), 16)
