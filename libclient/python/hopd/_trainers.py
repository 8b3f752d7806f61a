"""The trainers of a torch.distributed group take steps together, and all fail alike."""

import contextlib
import json
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from hopd._errors import ArgumentError, Error, UnavailableError

# A trainer that uses its whole timeout on a step still gets its own error heard.
_SECONDS_OF_GRACE = 2


def _wait_until(is_done: Callable[[], bool], deadline: float) -> bool:
    while not is_done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


class Trainers:
    """It talks through the group's store, since a collective takes no deadline.

    The store outlasts torchrun's restarts. So all keys begin with trainer 0's random name, which
    each of the others asks for under a random name of its own.
    """

    def __init__(self, group: Any, timeout: float, call: str) -> None:
        import torch.distributed as dist

        if not isinstance(timeout, int | float) or not 0 < timeout <= 1e9:
            raise ArgumentError(f"timeout is {timeout!r}. Give a number of seconds.")
        if not dist.is_available() or not dist.is_initialized():
            raise ArgumentError(
                "there is no process group. Call torch.distributed.init_process_group first, or "
                "for one process use hopd.start and load."
            )
        self.rank, self.count = dist.get_rank(group), dist.get_world_size(group)
        if self.rank < 0:
            raise ArgumentError("this process is not in that group. Call it only in the members.")
        self.backend = str(dist.get_backend(group))
        members: Any = dist.group.WORLD if group is None else group
        self._store: Any = dist.distributed_c10d._get_process_group_store(members)
        self._timeout, self._call, self._steps = timeout, call, 0
        self._all_show_life = self._has_heard = False
        self._name = f"hopd/{secrets.token_hex(16)}"

    @property
    def store_host(self) -> str | None:
        """A machine that every trainer reaches, unless they met through a file."""
        store = self._store
        while hasattr(store, "underlying_store"):
            store = store.underlying_store
        return getattr(store, "host", None)

    @contextlib.contextmanager
    def showing_life(self) -> Iterator[None]:
        """Meanwhile a step may take any time, as long as its process runs. Take one step first."""
        is_over = threading.Event()

        def beat() -> None:
            with contextlib.suppress(RuntimeError):
                while not is_over.wait(min(self._timeout / 8, 1)):
                    self._store.add(f"{self._name}/beats/{self.rank}", 1)

        threading.Thread(target=beat, name="hopd-life", daemon=True).start()
        self._all_show_life = True
        try:
            yield
        finally:
            self._all_show_life = False
            is_over.set()
            self._let_all_hear()

    def each_does(self, step: Callable[[], Any]) -> list[Any]:
        """Returns every trainer's result, which must suit JSON, or raises the first's error."""
        deadline = time.monotonic() + self._timeout + _SECONDS_OF_GRACE
        try:
            own = {"result": step()}
        except (Error, OSError) as error:
            own = {
                "error": str(error),
                "is_argument": isinstance(error, ArgumentError | FileNotFoundError),
            }
        try:
            outcomes = self._trade(own, deadline)
        except RuntimeError as error:
            raise UnavailableError(
                f"the trainers' store has gone, so another trainer has failed: {error}"
            ) from None
        for rank, outcome in enumerate(outcomes):
            if "error" in outcome:
                self._let_all_hear()
                kind = ArgumentError if outcome.get("is_argument") else UnavailableError
                raise kind(f"trainer {outcome.get('trainer', rank)}: {outcome['error']}")
        return [each["result"] for each in outcomes]

    def _trade(self, own: dict[str, Any], deadline: float) -> list[dict[str, Any]]:
        self._steps += 1
        if self._steps == 1 and self.rank > 0 and not self._learns_name(deadline):
            return [self._late()]
        keys = [f"{self._name}/{self._steps}/{rank}" for rank in range(self.count)]

        def has_all() -> bool:
            if self._steps == 1 and self.rank == 0:
                self._tell_name(keys)
            return bool(self._store.check(keys))

        # Whichever comes first stands, the outcome or the verdict, so all read the same.
        self._store.compare_set(keys[self.rank], "", json.dumps(own))
        if self._all_show_life:
            silent = self._first_to_fall_silent(keys)
            verdict = None if silent is None else self._late() | {"trainer": silent}
        else:
            verdict = None if _wait_until(has_all, deadline) else self._late()
        for key in keys if verdict else ():
            self._store.compare_set(key, "", json.dumps(verdict))
        return [json.loads(each) for each in self._store.multi_get(keys)]

    def _first_to_fall_silent(self, keys: list[str]) -> int | None:
        """Waits until each trainer has had its say, or one that has not stops showing life."""
        beats, heard = [0] * self.count, [time.monotonic()] * self.count
        every = min(self._timeout / 8, 1)
        while not _wait_until(lambda: self._store.check(keys), time.monotonic() + every):
            for rank, key in enumerate(keys):
                if (latest := self._store.add(f"{self._name}/beats/{rank}", 0)) != beats[rank]:
                    beats[rank], heard[rank] = latest, time.monotonic()
                if time.monotonic() > heard[rank] + self._timeout and not self._store.check([key]):
                    return rank
        return None

    def _late(self) -> dict[str, Any]:
        return {
            "error": f"it did not take part within {self._timeout:g} s. Each of the group's "
            f"{self.count} trainers must call {self._call}; if one is slow, raise timeout."
        }

    def _learns_name(self, deadline: float) -> bool:
        self._store.set(f"hopd/asking/{self.rank}", self._name)
        if not _wait_until(lambda: self._store.check([self._name]), deadline):
            return False
        self._name = self._store.get(self._name).decode()
        return True

    def _tell_name(self, keys: list[str]) -> None:
        for rank in range(1, self.count):
            if not self._store.check([f"hopd/asking/{rank}"]):
                continue
            asker = self._store.get(f"hopd/asking/{rank}").decode()
            # A trainer that has had its say, and asks again, is already in its next call.
            if not self._store.check([keys[rank]]):
                self._store.compare_set(asker, "", self._name)

    def _let_all_hear(self) -> None:
        """The store may live in a trainer that is about to end."""
        if self._has_heard:
            return
        self._has_heard = True
        key, deadline = f"{self._name}/heard", time.monotonic() + _SECONDS_OF_GRACE
        with contextlib.suppress(RuntimeError):
            self._store.add(key, 1)
            _wait_until(lambda: self._store.add(key, 0) >= self.count, deadline)
