"""One optimisation step, and the state that it changes. Nothing in a step waits for a GPU."""

import copy
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from watermamba import scan
from watermamba.net.network import WaterMamba
from watermamba_train.losses import loss
from watermamba_train.recipe import Recipe


class _Enhance(nn.Module):
    """`enhance` as a `forward`, which is what DistributedDataParallel and torch.compile wrap."""

    def __init__(self, net: WaterMamba) -> None:
        super().__init__()
        self.net = net

    def forward(self, image: Tensor, shown: Tensor) -> Tensor:
        return self.net.enhance(image, shown)


class Learner:
    """The network, its optimiser, and `average`: the running mean of its weights, which is what is saved."""

    def __init__(
        self, net: WaterMamba, recipe: Recipe, device: torch.device, distributed: bool = False
    ) -> None:
        on_gpu = device.type == "cuda"
        self._recipe = recipe
        self._layout = torch.channels_last if on_gpu else torch.contiguous_format
        self._bfloat16 = (
            on_gpu and recipe.mixed_precision and torch.cuda.get_device_capability(device)[0] >= 8
        )
        self.net = net.to(device, memory_format=self._layout).train().requires_grad_()  # type: ignore[call-overload]
        self._forward: Callable[[Tensor, Tensor], Tensor] = _Enhance(net)
        if distributed:
            self._forward = DistributedDataParallel(self._forward)
        if recipe.compile:
            net.use_scan(scan.load(scan.available(device.type)[0]))  # Choosing in a step cannot be compiled.
            self._forward = torch.compile(self._forward)
        self.average = copy.deepcopy(net).eval().requires_grad_(False)

        self._parameters = dict(net.named_parameters())
        self._statistics = [buffer for name, buffer in net.named_buffers() if ".running_" in name]
        self._live, self._averaged = _floats(net), _floats(self.average)
        # Only kernels and matrices decay: not biases, norms or the scans' time constants.
        groups: list[dict[str, Any]] = [{"params": [], "weight_decay": 0.0}, {"params": []}]
        for name, parameter in self._parameters.items():
            groups[parameter.ndim > 1 and name.endswith("weight")]["params"].append(parameter)
        self._optimiser = torch.optim.AdamW(
            groups,
            lr=recipe.lr,
            betas=(0.9, recipe.beta2),
            weight_decay=recipe.weight_decay,
            fused=True,
        )
        self._totals = torch.zeros(3, device=device)  # Summed loss, steps taken, steps skipped.

    def step(self, raw: Tensor, reference: Tensor, lr: float, number: int) -> None:
        """Learn from one batch. If its loss or gradient is not finite, the network stays as it was."""
        before = torch.cat(self._statistics) if self._statistics else None
        shown, reference = (
            F.interpolate(x, self._recipe.loss_size, mode="nearest-exact") for x in (raw, reference)
        )
        with torch.autocast(raw.device.type, torch.bfloat16, enabled=self._bfloat16):
            output = self._forward(raw.contiguous(memory_format=self._layout), shown)
        value = loss(output.float(), reference, self._recipe.loss)
        self._optimiser.zero_grad()
        value.backward()

        with torch.no_grad():
            limit = self._recipe.clip or torch.inf
            good = nn.utils.clip_grad_norm_(self._parameters.values(), limit, foreach=True).isfinite()
            for group in self._optimiser.param_groups:
                group["lr"] = lr
            # The flag through which GradScaler makes a fused optimiser skip a step on the device.
            self._optimiser.found_inf = (~good).float()  # type: ignore[attr-defined]
            self._optimiser.step()
            if before is not None:  # BatchNorm has already taken the batch in.
                after = torch.cat(self._statistics)
                kept = torch.where(good & after.isfinite(), after, before)
                parts = kept.split([buffer.numel() for buffer in self._statistics])
                torch._foreach_copy_(self._statistics, parts)
            decay = min(self._recipe.average, (1 + number) / (10 + number))  # Forget the start quickly.
            torch._foreach_lerp_(self._averaged, self._live, 1 - decay)
            self._totals += torch.stack([torch.where(good, value, 0), good.float(), (~good).float()])

    def tally(self) -> tuple[float, int, int]:
        """The mean loss, and the steps taken and skipped, since the last call. This does wait for a GPU."""
        total, taken, skipped = self._totals.tolist()
        self._totals.zero_()
        return total / taken if taken else torch.nan, int(taken), int(skipped)

    def state(self) -> dict[str, Tensor]:
        state = {"totals": self._totals}
        for prefix, net in (("net", self.net), ("average", self.average)):
            state |= {f"{prefix}/{name}": tensor for name, tensor in net.state_dict().items()}
        for name, parameter in self._parameters.items():
            state |= {f"{key}/{name}": tensor for key, tensor in self._optimiser.state[parameter].items()}
        return state

    def restore(self, state: dict[str, Tensor]) -> None:
        for name, parameter in self._parameters.items():
            if f"step/{name}" in state:  # The fused optimiser needs its moments laid out as the parameter is.
                self._optimiser.state[parameter] = {
                    "step": torch.zeros((), device=parameter.device),
                    "exp_avg": torch.zeros_like(parameter),
                    "exp_avg_sq": torch.zeros_like(parameter),
                }
        for name, tensor in self.state().items():
            tensor.copy_(state[name])


def _floats(net: nn.Module) -> list[Tensor]:
    return [tensor for tensor in net.state_dict().values() if tensor.is_floating_point()]
