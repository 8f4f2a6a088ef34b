"""Agents that have no machines. Each tells the server of a node and sends made-up readings, and
starts nothing: a job that is placed on one stays `starting`, and holds its cards."""

import json
import socket
import struct
import threading
from collections.abc import Callable, Iterable
from typing import Any

GIB = 1 << 30

Reading = dict[str, Any]


class Agent:
    def __init__(self, port: int, token: str, name: str, model: str, cards: int = 8) -> None:
        self.name = name
        self.cards = [f"GPU-{name}-{index}" for index in range(cards)]
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.sendall(
            f"GET /api/v1/agent HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        if not self.socket.recv(4096).startswith(b"HTTP/1.1 101"):
            raise RuntimeError(f"the server refused {name}")
        gpus = [
            {"id": card, "index": index, "model": model, "memory_bytes": 80 * GIB}
            for index, card in enumerate(self.cards)
        ]
        size = {"cpu_milli": 128_000, "memory_bytes": 1024 * GIB, "disk_bytes": 4096 * GIB}
        self.send({"type": "hello", "protocol": 1, "node": name, "gpus": gpus, **size})

    def send(self, message: Reading) -> None:
        """One binary frame, under a mask of zeros."""
        payload = b"M" + json.dumps(message).encode()
        self.socket.sendall(struct.pack("!BBH4x", 0x82, 0xFE, len(payload)) + payload)

    def report(self, read_card: Callable[[str], Reading]) -> None:
        cards: list[Reading] = [
            {"id": id, "index": n, **read_card(id)} for n, id in enumerate(self.cards)
        ]
        busy = sum(card.get("gpu_utilisation", 0) for card in cards) / 100
        node = {"cpus": 1 + 6 * busy, "memory_bytes": (6 + 24 * busy) * GIB}
        self.send({"type": "samples", "node": node, "cards": cards, "workers": {}})


def keep_reporting(
    agents: Iterable[Agent], read_card: Callable[[str], Reading], period_s: float
) -> threading.Event:
    """Until the event is set. The agents' turns are spread over the period, as real ones' are."""
    over, everyone = threading.Event(), list(agents)

    def report() -> None:
        while True:
            for agent in everyone:
                if over.wait(period_s / len(everyone)):
                    return
                agent.report(read_card)

    threading.Thread(target=report, daemon=True).start()
    return over


def card_at(utilisation: float) -> Reading:
    return {
        "gpu_utilisation": round(utilisation),
        "gpu_memory_bytes": round(utilisation * 0.7 * GIB),
        "gpu_temperature": round(32 + utilisation * 0.42),
        "gpu_power": round(70 + utilisation * 5.5),
    }
