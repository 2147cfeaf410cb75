"""The coordinator's process: it listens, keeps house and stops cleanly."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from sealane import logs
from sealane.addresses import split_address
from sealane.daemons import Metric, serve_metrics
from sealane.errors import SealaneError, StorageError
from sealane.trust.identity import Identity, load_identity
from sealane.trust.roll import Roll
from sealane.wire import channels, sealane_pb2_grpc
from sealane_coordinator.job import Quay
from sealane_coordinator.jobs import Jobs
from sealane_coordinator.links import Bell, Links
from sealane_coordinator.service import Service
from sealane_coordinator.store import Store

SWEEP_SECONDS = 2


@dataclass
class Server:
    home: Path
    listen: str | None
    keepalive: float
    retention: float | None
    metrics: str | None

    def __post_init__(self) -> None:
        self._identity = load_identity(self.home, "coordinator")

    async def run(self) -> None:
        from grpc_health.v1 import health, health_pb2_grpc

        listen = self.listen or _default_listen(self._identity.coordinator)
        host, _ = split_address(listen)
        listener, port = channels.server(self._renewed, listen, self.keepalive)
        store, roll, bell = Store(self.home), Roll(self._identity.authority, self.home), Bell()
        quay = Quay(store, roll, Links(store, roll, bell), bell)
        jobs = Jobs(quay)
        service, healthy = Service(quay, jobs), health.aio.HealthServicer()
        sealane_pb2_grpc.add_CoordinatorServicer_to_server(service, listener)  # type: ignore[no-untyped-call]
        health_pb2_grpc.add_HealthServicer_to_server(healthy, listener)
        if self.metrics:
            serve_metrics(self.metrics, lambda: [_connected(quay.links), *jobs.metrics()])
        await listener.start()
        logs.info("listening", host=host, port=port)
        try:
            while True:
                service.expel()
                self._expire(store)
                await asyncio.sleep(SWEEP_SECONDS)
        finally:
            await healthy.enter_graceful_shutdown()
            await jobs.stop()
            await listener.stop(0)
            store.close()

    def _renewed(self) -> Identity:
        try:
            self._identity = load_identity(self.home, "coordinator")
        except (SealaneError, OSError) as error:
            logs.warn("keeping the old certificate", reason=logs.reason(error))
        return self._identity

    def _expire(self, store: Store) -> None:
        if self.retention:
            try:
                store.expire(time.time() - self.retention)
            except StorageError as error:
                logs.warn("cannot delete old jobs", reason=str(error))


def _default_listen(address: str) -> str:
    """Every interface, unless members were told to dial this machine itself."""
    host, port = split_address(address)
    return address if host in ("localhost", "127.0.0.1", "::1") else f"[::]:{port}"


def _connected(links: Links) -> Metric:
    values = {party.name: float(party.connected) for party in links.statuses()}
    return Metric("party_connected", "Whether a party is connected", "party", values)
