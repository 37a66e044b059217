from dataclasses import dataclass


@dataclass(frozen=True)
class Verdict:
    misfit: float
    resolution_gain: float
    noise_gain: float
    warnings: tuple[str, ...] = ()


def judge(decision):
    raise NotImplementedError
