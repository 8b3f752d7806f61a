"""A training step as a CUDA graph, whose launch costs the host a few microseconds."""

import functools
import warnings
import weakref
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils._pytree import tree_map_only

from hopd._errors import ArgumentError
from hopd.torch._batch import BlockBatch

Step = Callable[[BlockBatch], Any]

# The first calls set up what a capture cannot: the optimizer's state, and compiled kernels.
_CALLS_BEFORE_CAPTURE = 3
_MOST_RECORDINGS = 8

# The host would otherwise run a whole epoch ahead, and hold all of its batches.
_MOST_QUEUED_STEPS = 8


def _inputs_beside(batch: BlockBatch) -> dict[str, Tensor | None]:
    """Returns the fields outside the batch's memory, with None for any that a replay cannot use."""
    return {
        name: each if isinstance(each, Tensor) and each.device == batch.device else None
        for name, each in batch._added().items()
    }


class _Recording:
    def __init__(self, step: Step, batch: BlockBatch, pool: Any, stream: Any) -> None:
        inputs = _inputs_beside(batch)
        self._inputs = {name: each.clone() for name, each in inputs.items() if each is not None}
        self._memory = batch._memory.clone()
        fixed = BlockBatch(self._memory, batch._layout, {}, self._inputs)
        for name in inputs.keys() - self._inputs.keys():
            vars(fixed).pop(name, None)
        self._graph: Any = torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
        with torch.cuda.graph(self._graph, pool, stream, capture_error_mode="thread_local"):
            self._output = tree_map_only(Tensor, Tensor.detach, step(fixed))

    def replay(self, batch: BlockBatch) -> Any:
        self._memory.copy_(batch._memory)
        for name, each in self._inputs.items():
            each.copy_(getattr(batch, name))
        self._graph.replay()
        return tree_map_only(Tensor, Tensor.clone, self._output)


class _Graphed:
    def __init__(self, step: Step) -> None:
        self._step = step
        # Modules are held weakly, since a step may make one, such as its loss, for one call.
        self._modules = weakref.WeakKeyDictionary[nn.Module, None]()
        self._optimizers: dict[torch.optim.Optimizer, None] = {}
        self._settings: list[Any] = []
        self._calls: Counter[Any] = Counter()
        self._recordings: dict[Any, _Recording] = {}
        self._queued: deque[Any] = deque()
        self._pool: Any = None
        self._stream: Any = None

    def __call__(self, batch: BlockBatch) -> Any:
        if not isinstance(batch, BlockBatch) or not batch._layout.roles.is_padded:
            raise ArgumentError(
                "a CUDA graph needs fixed shapes. Give it a BlockLoader's batches, with pad=True."
            )
        if batch.device.type != "cuda":
            return tree_map_only(Tensor, Tensor.detach, self._step(batch))
        with torch.cuda.device(batch.device):
            output = self._run(batch)
            self._queued.append(torch.cuda.current_stream().record_event())  # type: ignore[no-untyped-call]
        if len(self._queued) > _MOST_QUEUED_STEPS:
            self._queued.popleft().synchronize()
        return output

    def _run(self, batch: BlockBatch) -> Any:
        if (settings := self._current_settings()) != self._settings:
            self._forget(settings)
        inputs = _inputs_beside(batch).items()
        shapes = (
            batch._layout,
            *((name, each if each is None else (each.shape, each.dtype)) for name, each in inputs),
        )
        if shapes not in self._recordings:
            self._calls[shapes] += 1
            if (
                self._calls[shapes] <= _CALLS_BEFORE_CAPTURE
                or len(self._recordings) >= _MOST_RECORDINGS
            ):
                return self._run_and_watch(batch)
            self._pool = self._pool or torch.cuda.graph_pool_handle()  # type: ignore[no-untyped-call]
            self._recordings[shapes] = _Recording(self._step, batch, self._pool, self._stream)
        return self._recordings[shapes].replay(batch)

    def _forget(self, settings: list[Any]) -> None:
        if self._recordings:
            torch.cuda.current_stream().synchronize()
        self._settings, self._pool = settings, None
        self._recordings.clear()
        self._calls.clear()

    def _current_settings(self) -> list[Any]:
        """What scripts change between steps, and a recording would miss."""
        settings: list[Any] = [torch.is_grad_enabled(), torch.is_autocast_enabled("cuda")]
        for module in self._modules:
            settings += [module.training, isinstance(module, nn.Dropout) and module.p]
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                settings += [
                    each.data_ptr() if isinstance(each, Tensor) else each
                    for name, each in group.items()
                    if name != "params"
                ]
                for parameter in group["params"]:
                    state = next(iter(optimizer.state.get(parameter, {}).values()), None)
                    settings += [
                        parameter.data_ptr(),
                        parameter.requires_grad,
                        isinstance(state, Tensor) and state.data_ptr(),
                    ]
        return settings

    def _run_and_watch(self, batch: BlockBatch) -> Any:
        """Runs the step eagerly. It uses the capture stream, since autograd remembers streams."""
        self._stream = self._stream or torch.cuda.Stream()  # type: ignore[no-untyped-call]
        current = torch.cuda.current_stream()
        self._stream.wait_stream(current)
        try:
            with (
                register_module_forward_pre_hook(
                    lambda module, _: self._modules.setdefault(module)
                ),
                register_optimizer_step_pre_hook(
                    lambda optimizer, *_: self._optimizers.setdefault(optimizer)
                ),
                torch.cuda.stream(self._stream),
                warnings.catch_warnings(),
            ):
                warnings.filterwarnings("ignore", "This instance was constructed with capturable")
                output = self._step(batch)
        finally:
            current.wait_stream(self._stream)
        return tree_map_only(Tensor, Tensor.detach, output)


def graphed(step: Step) -> Step:
    """Decorates a whole step, from `zero_grad` to the optimizer's `step`, on a padded batch.

    After a few calls with the same shapes, it records the step's kernels and replays them. Its
    Python code then no longer runs, so leave printing, `.item()` and schedulers outside. A change
    to a module's mode or to an optimizer's settings is noticed, and the step recorded again. The
    optimizer needs `capturable=True`. On the CPU the step is simply called.
    """
    return functools.update_wrapper(_Graphed(step), step, updated=())
