"""Gradient descent on a pretrained model, made quick for a CPU.

A batch holds pairs of like length, so that it has little padding. The embeddings are frozen, which
saves their gradients and keeps the words that the corpus lacks. Where the processor can, the model
runs in bfloat16, and Adam updates a copy of its weights in float32.
"""

import io
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

import torch
from transformers import AutoModelForSeq2SeqLM

Ids = tuple[list[int], list[int]]  # of a source and its target

BATCH_PIECES = 500  # of both sides
RATES = {"t5": 1e-3}  # T5's weights are several times as large as the other families'.
RATE = 1e-4
WARM_UP = 0.04  # of the steps
_ROWS = 64  # of scores over the vocabulary that are held at once


def batches_of(pairs: Sequence[Ids], seed: int) -> list[list[Ids]]:
    """One pass, in a random order."""
    draw, batches, size = random.Random(seed), list[list[Ids]](), BATCH_PIECES
    for pair in sorted(pairs, key=lambda pair: max(map(len, pair)) * draw.uniform(0.9, 1.1)):
        if size >= BATCH_PIECES:
            batches.append([])
            size = 0
        batches[-1].append(pair)
        size += sum(map(len, pair))
    draw.shuffle(batches)
    return batches


def _load(folder: Path) -> Any:
    return AutoModelForSeq2SeqLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager"
    ).eval()


class Descent:
    """The rate falls to zero over `steps`. The weights of the lowest dev loss are kept."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder, self._steps, self._model = folder, steps, (model := _load(folder))
        for module in model.modules():
            if isinstance(module, torch.nn.Embedding) or module is model.get_output_embeddings():
                module.requires_grad_(False)
        self._own = {name: each for name, each in model.named_parameters() if each.requires_grad}
        self._weights = [each.detach().clone() for each in self._own.values()]
        # An older PyTorch cannot say.
        able: dict[str, bool] = getattr(torch.cpu, "get_capabilities", dict)()
        model.to(
            torch.bfloat16 if able.get("avx512_bf16") or able.get("amx_bf16") else torch.float32
        )
        for each in self._weights:
            each.grad = torch.zeros_like(each)
        self._rate = RATES.get(model.config.model_type, RATE)
        self._optimizer = torch.optim.Adam(self._weights, self._rate, (0.9, 0.98), fused=True)
        # The output layer is taken out of the model, so that it can skip the padding.
        self._output = model.get_output_embeddings().weight.detach()
        self._bias = getattr(model, "final_logits_bias", torch.zeros(1, 1)).to(model.dtype)
        model.lm_head, model.final_logits_bias = torch.nn.Identity(), self._bias[:, :1] * 0
        self.done, self.losses, self._best = 0, list[float](), self._weights

    def _loss(self, batch: list[Ids]) -> float:
        """The sum over its target pieces. If gradients are on, it leaves them in the model."""
        model, pad = self._model, self._model.config.pad_token_id
        first = model.config.decoder_start_token_id
        columns = [(source, [first, *target[:-1]], target) for source, target in batch]
        sources, inputs, labels = (
            torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, side)), True, pad)
            for side in zip(*columns, strict=True)
        )
        states = model(sources, sources != pad, inputs, use_cache=False).logits[labels != pad]
        loss, gradients = 0.0, []
        with torch.no_grad():
            for rows, wanted in zip(
                states.split(_ROWS), labels[labels != pad].split(_ROWS), strict=True
            ):
                scores = torch.addmm(self._bias, rows, self._output.T)
                shares, places = scores.softmax(1), (torch.arange(len(rows)), wanted)
                loss -= float(shares[places].float().clamp_min(1e-30).log().sum())
                if states.requires_grad:
                    shares[places] -= 1
                    gradients.append(shares @ self._output)
        if gradients:
            states.backward(torch.cat(gradients) / BATCH_PIECES)
        return loss

    def step(self, batch: list[Ids]) -> None:
        self.done += 1
        share = self.done / self._steps
        for group in self._optimizer.param_groups:
            group["lr"] = self._rate * min(share / WARM_UP, 1.02 - share, 1)
        self._loss(batch)
        for weight, own in zip(self._weights, self._own.values(), strict=True):
            assert weight.grad is not None and own.grad is not None
            weight.grad.copy_(own.grad)
            own.grad = None
        self._optimizer.step()
        _copy(self._weights, list(self._own.values()))

    def measure(self, dev: list[list[Ids]], tick: Callable[[], None]) -> None:
        """Add the dev loss, in nats for each piece, to `losses`."""
        total = 0.0
        with torch.no_grad():
            for batch in dev:
                total += self._loss(batch)
                tick()
        self.losses.append(total / sum(len(target) for batch in dev for _, target in batch))
        if self.losses[-1] == min(self.losses):
            self._best = [each.clone() for each in self._weights]

    def save(self, file: IO[bytes]) -> None:
        moments = self._optimizer.state_dict()
        torch.save([self._weights, self._best, moments, self.done, self.losses], file)

    def resume(self, saved: bytes) -> None:
        state = torch.load(io.BytesIO(saved), weights_only=True)
        weights, self._best, moments, self.done, self.losses = state
        self._optimizer.load_state_dict(moments)
        _copy(weights, self._weights)
        _copy(weights, list(self._own.values()))

    def write_best(self, folder: Path) -> None:
        model = _load(self._folder)
        _copy(self._best, [model.get_parameter(name) for name in self._own])
        model.save_pretrained(folder)


def _copy(given: list[torch.Tensor], into: list[torch.Tensor]) -> None:
    with torch.no_grad():
        for own, new in zip(into, given, strict=True):
            own.copy_(new)
