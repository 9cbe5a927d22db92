"""Multilayer perceptrons, one for each fold."""

from dataclasses import dataclass

from blindfit.learners.contract import Run, Trained, TrainingData
from blindfit.learners.net_settings import NetSettings
from blindfit.runtime.device import with_cpu_fallback


@dataclass(frozen=True, kw_only=True)
class Nets(NetSettings):
    """All fold nets, trained at once as batched products. PyTorch is loaded only to train."""

    def train(self, data: TrainingData, run: Run, resume: Trained | None = None) -> Trained:
        from blindfit.learners.net_training import train_nets

        if resume is not None and resume.state is None:
            return resume
        return with_cpu_fallback(
            lambda device: train_nets(self, data, run, resume, device), run.device
        )
