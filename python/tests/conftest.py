import pytest
from hypothesis import HealthCheck, settings
from support import skip_without

import restride as rs

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["cpu", "cuda:0", "opencl:0"])
def device(request):
    if request.param not in map(str, rs.devices()):
        skip_without(request.param)
    return request.param
