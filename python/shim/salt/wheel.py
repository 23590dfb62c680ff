from salt.runner import RunnerClient


class WheelClient(RunnerClient):
    kind = "wheel"


Wheel = WheelClient
