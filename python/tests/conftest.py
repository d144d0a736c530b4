import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

# The same examples in every run.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def tf():
    return pytest.importorskip("tensorflow")


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def onnx():
    return pytest.importorskip("onnx")


@pytest.fixture(scope="session")
def predict_address(tf):
    pytest.importorskip("tensorflow_serving")
    from .servers import predict_server

    with predict_server() as address:
        yield address


@pytest.fixture(scope="session")
def mlserver_address(tmp_path_factory):
    if "TENSORWIRE_MLSERVER" not in os.environ:
        pytest.skip("TENSORWIRE_MLSERVER does not name the mlserver program")
    from .servers import mlserver

    with mlserver(os.environ["TENSORWIRE_MLSERVER"], tmp_path_factory.mktemp("models")) as address:
        yield address
