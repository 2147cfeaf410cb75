"""One attempt at a job: a fixed set of links, stepping together until the end or a loss."""

import asyncio
import time
from collections.abc import Mapping
from functools import partial
from typing import Protocol

from sealane import logs
from sealane.arrays import Bundle
from sealane.checkpoints import Checkpoint
from sealane.errors import JobError, ProtocolError
from sealane.kinds import module_of
from sealane.trust.orders import Order
from sealane.wire import chunks
from sealane.wire import sealane_pb2 as pb
from sealane_coordinator import steps
from sealane_coordinator.links import Bell, Link
from sealane_coordinator.steps import KIND_OF, Steps
from sealane_coordinator.store import Store

MAX_ROUNDS = 20_000


class Model(Protocol):
    """The coordinator's half of a split model."""

    def exchange(self, purpose: str, sent: Mapping[str, Bundle]) -> dict[str, Bundle]: ...
    def state(self) -> Bundle: ...


class LinkLostError(Exception):
    """A party's call ended. The job can go on in a new attempt."""


class LateError(JobError):
    def __init__(self, parties: list[str], number: int, seconds: float) -> None:
        super().__init__(
            f"{', '.join(parties)} did not finish step {number} within {seconds:g} s; "
            "check that station, or raise `deadline`"
        )
        self.parties = parties


class Attempt:
    def __init__(
        self, order: Order, status: pb.JobStatus, links: dict[str, Link], store: Store, bell: Bell
    ) -> None:
        self._order, self._status, self._links = order, status, links
        self._store, self._bell = store, bell
        self._checkpoints = store.checkpoints(order.id, tuple(links))
        self._start = pb.Start(job=order.id, attempt=status.attempt, parties=links)
        self._number = 0
        self._steps: dict[str, pb.Step] = {}
        self._failure: JobError | None = None
        self._model: Model | None = None
        self._round_opened = time.monotonic()

    def receive(self, link: Link, step: pb.Step) -> None:
        """Take a contribution. A stale or repeated one is harmless; an early one raises."""
        name, now = link.member.name, (self._start.attempt, self._number)
        if (step.attempt, step.number) > now:
            raise ProtocolError(
                f"{name} sent step {step.number} of attempt {step.attempt}, but the job is at "
                f"step {now[1]} of attempt {now[0]}"
            )
        if (step.attempt, step.number) == now and self._links.get(name) is link:
            body = step.WhichOneof("body")
            if body is None or (body == "join") != (step.number == 0):
                raise ProtocolError(f"{name} sent {body or 'nothing'} as step {step.number}")
            self._steps.setdefault(name, step)
            self._bell.ring()

    def fail(self, link: Link, failure: pb.Failure) -> None:
        name = link.member.name
        if failure.attempt == self._start.attempt and self._links.get(name) is link:
            self._failure = self._failure or JobError(f"{name}: {failure.reason[:1000]}")
            self._bell.ring()

    async def run(self) -> tuple[dict[str, pb.Signed], Bundle]:
        """Returns each party's sealed release, and the state of the coordinator's model."""
        self._tell(pb.ToParty(start=self._start))
        try:
            while True:
                sent = await self._collect()
                operation = steps.operation(sent)
                self._count(operation, sent)
                if operation == "release":
                    return {party: step.release for party, step in sent.items()}, self._state()
                self._answer(operation, await self._combine(operation, sent))
        except BaseException:
            self._tell(pb.ToParty(abort=self._start))
            raise

    async def _collect(self) -> Steps:
        limit = self._order.spec.deadline
        deadline = time.monotonic() + limit
        while missing := [party for party in self._links if party not in self._steps]:
            if self._failure:
                raise self._failure
            if lost := [party for party, link in self._links.items() if not link.open]:
                raise LinkLostError(", ".join(lost))
            if time.monotonic() > deadline:
                raise LateError(missing, self._number, limit)
            await self._bell.wait(deadline - time.monotonic())
        return {party: self._steps[party] for party in self._links}

    async def _combine(self, operation: str, sent: Steps) -> dict[str, pb.Step]:
        first = next(iter(sent.values()))
        self._status.detail = first.purpose[:80] or self._status.detail
        match operation:
            case "join":
                return await self._join(sent)
            case "commit":
                self._commit(first.commit)
                return {party: pb.Step(commit=pb.Round(), done=first.done) for party in sent}
            case "boxes":
                return steps.deliver(sent)
            case "sum":
                return await asyncio.to_thread(steps.add, sent)
            case "tags":
                return await asyncio.to_thread(steps.match, sent)
            case _:
                return await asyncio.to_thread(self._exchange, first.purpose, sent)

    async def _join(self, sent: Steps) -> dict[str, pb.Step]:
        roster = steps.roster(sent, self._checkpoints.held())
        self._status.round = roster.rounds[0]
        saved = self._checkpoints.restore(self._status.round).get("model", Checkpoint({})).state
        logs.info("attempt began", job=self._order.id, round=self._status.round)
        spec = self._order.spec
        if spec.kind == "forecast":
            if not saved and (earlier := getattr(spec, "model", None)):
                saved = self._store.model(self._order.analyst.name, earlier)
            module = await asyncio.to_thread(module_of, spec.kind, "sealane_coordinator.{}.model")
            self._model = await asyncio.to_thread(module.Model, spec, tuple(sent), saved)
        return {party: pb.Step(join=roster) for party in sent}

    def _commit(self, round_: pb.Round) -> None:
        status, now = self._status, time.monotonic()
        if status.round >= MAX_ROUNDS:
            raise JobError(f"the job passed the limit of {MAX_ROUNDS} rounds")
        status.round += 1
        round_.loop, round_.seconds = round_.loop[:80], now - self._round_opened
        self._round_opened = now
        with self._store.transaction():
            self._checkpoints.save(status.round, "model", Checkpoint(self._state(), status.round))
            self._store.add_round(status, round_)
            self._store.save(status)

    def _exchange(self, purpose: str, sent: Steps) -> dict[str, pb.Step]:
        if not self._model:
            raise ProtocolError(f"a {self._order.spec.kind} job has no use for embeddings")
        return steps.exchange(sent, partial(self._model.exchange, purpose))

    def _state(self) -> Bundle:
        return self._model.state() if self._model else {}

    def _answer(self, operation: str, answers: dict[str, pb.Step]) -> None:
        for party, answer in answers.items():
            answer.job, answer.attempt = self._start.job, self._start.attempt
            answer.number = self._number
            message = pb.ToParty(answer=answer)
            chunks.check_size(message.ByteSize())
            self._links[party].send(message)
        self._count(operation, answers)
        self._number += 1
        self._steps = {}
        self._bell.ring()

    def _count(self, operation: str, messages: Steps) -> None:
        self._status.bytes[KIND_OF[operation]] += sum(m.ByteSize() for m in messages.values())

    def _tell(self, message: pb.ToParty) -> None:
        for link in self._links.values():
            link.send(message)
