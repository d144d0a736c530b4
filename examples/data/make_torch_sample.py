"""Has PyTorch write the state dict beside this script."""

from pathlib import Path

import torch

torch.manual_seed(1)
layers = torch.nn.ModuleDict({"embed": torch.nn.Embedding(32, 6), "head": torch.nn.Linear(6, 3)})
torch.save(layers.state_dict(), Path(__file__).parent / "pytorch_model.bin")
