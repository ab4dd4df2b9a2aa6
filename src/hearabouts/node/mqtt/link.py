"""One connection to the broker, from its start to its loss."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from hearabouts.errors import HearaboutsError
from hearabouts.node.settings import Settings

__all__ = ["Handler", "Link", "Lost", "tls_context"]

_MAX_MESSAGE_BYTES = 16_384
_PATIENCE_S, _KEEPALIVE_S = 10, 30
_MAX_UNCONFIRMED = 10_000

Handler = Callable[[list[str], bytes, bool], None]
"""Takes a topic's levels, the payload and whether it was retained. It must not block."""

_log = logging.getLogger(__name__)


class Lost(HearaboutsError):
    """The broker cannot be used just now."""


def tls_context(settings: Settings) -> ssl.SSLContext | None:
    """It verifies the broker's certificate and name."""
    if not settings.broker.tls:
        return None
    try:
        context = ssl.create_default_context(cafile=settings.mqtt_ca)
    except OSError as error:
        raise HearaboutsError(f"mqtt_ca is not a PEM certificate: {error}") from None
    try:
        if settings.mqtt_cert:
            context.load_cert_chain(settings.mqtt_cert, settings.mqtt_key, password="")
    except OSError as error:
        raise HearaboutsError(
            f"mqtt_cert and mqtt_key are not a PEM certificate and its unencrypted key: {error}"
        ) from None
    return context


class Link:
    """Handlers run on the link's own thread. The broker says `offline` on ``status_topic`` if we vanish."""

    def __init__(self, settings: Settings, tls: ssl.SSLContext | None, name: str, status_topic: str) -> None:
        self.status_topic, self._broker = status_topic, settings.broker
        self.malformed = 0
        self.forbidden: list[str] = []
        """The subscriptions that the broker refused."""
        self._fault: str | None = None
        self._topics: list[str] = []
        self._accepted, self._subscribed = False, threading.Event()
        self._modern = settings.mqtt_version == 5
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            name,
            protocol=MQTTv5 if self._modern else MQTTv311,
            reconnect_on_failure=False,
        )
        client.max_queued_messages_set(_MAX_UNCONFIRMED)
        client.will_set(status_topic, "offline", qos=1, retain=True)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_subscribe = self._on_subscribe
        if self._broker.username:
            client.username_pw_set(self._broker.username, self._broker.password.get_secret_value() or None)
        if tls:
            client.tls_set_context(tls)

    def open(self, handlers: Mapping[str, Handler], stopping: threading.Event) -> None:
        """Returns once the topics are subscribed to."""
        self._topics = list(handlers)
        for topic, handler in handlers.items():
            self._client.message_callback_add(topic, self._guarded(handler))
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = _MAX_MESSAGE_BYTES  # the broker then keeps larger messages from us
        try:
            self._client.connect(
                self._broker.host,
                self._broker.port,
                _KEEPALIVE_S,
                properties=limits if self._modern else None,
            )
        except ssl.SSLCertVerificationError as error:
            raise Lost(
                f"its certificate is not trusted ({error.verify_message}); mqtt_ca names your own authority"
            ) from None
        except (ssl.SSLError, ConnectionResetError) as error:
            raise Lost(f"TLS failed ({error.strerror}); does that port speak TLS?") from None
        except (OSError, UnicodeError) as error:
            raise Lost(f"cannot connect: {error}") from None
        self._client.loop_start()
        for _ in range(10 * _PATIENCE_S):
            if self._subscribed.wait(0.1) or stopping.is_set():
                return self.check()
        raise Lost(f"no answer came in {_PATIENCE_S} s; is that an MQTT port?")

    def check(self) -> None:
        if self._fault:
            raise Lost(self._fault)

    def publish(self, topic: str, payload: str, *, qos: int = 0, retain: bool = False) -> None:
        """It does not wait. What a lost connection took with it has to be said again on the next."""
        self._client.publish(topic, payload, qos, retain)

    def close(self) -> None:
        if self._accepted and not self._fault:
            with suppress(RuntimeError, ValueError):  # lost just now, so the broker says it for us
                self._client.publish(self.status_topic, "offline", 1, retain=True).wait_for_publish(2)
        self._client.disconnect()
        if isinstance(connection := self._client.socket(), socket.socket) and not self._accepted:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._client.loop_stop()

    def _guarded(self, handler: Handler) -> Callable[[Client, Any, MQTTMessage], None]:
        def receive(client: Client, data: Any, message: MQTTMessage) -> None:
            try:
                if len(message.payload) > _MAX_MESSAGE_BYTES:
                    raise HearaboutsError(f"it has more than {_MAX_MESSAGE_BYTES:,} bytes")
                handler(message.topic.split("/"), bytes(message.payload), message.retain)
            except Exception as error:  # one message must not end the subscription
                self.malformed += 1
                expected = isinstance(error, HearaboutsError)
                # The topic stays out of the log, because it may hold a stranger's id or a secret key.
                level = logging.WARNING if self.malformed == 1 else logging.DEBUG
                _log.log(level, "an MQTT message was dropped: %s", error, exc_info=not expected)

        return receive

    def _on_connect(self, client: Client, data: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        if reason.is_failure:
            old = reason.getName() == "Unsupported protocol version"
            cure = "set mqtt_version = 3" if old else "check mqtt_username and mqtt_password"
            self._fail(f"it refused the connection ({reason}); {cure}")
            return
        self._accepted = True
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.subscribe([(topic, 1) for topic in self._topics])

    def _on_subscribe(self, client: Client, data: Any, mid: int, reasons: list[ReasonCode], _: Any) -> None:
        self.forbidden = [
            topic for topic, each in zip(self._topics, reasons, strict=False) if each.is_failure
        ]
        self._subscribed.set()

    def _on_disconnect(self, client: Client, data: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        self._fail(
            "the connection was lost"
            if self._accepted
            else "it hung up at once; check the port, mqtt:// against mqtts://, and mqtt_version"
        )

    def _fail(self, fault: str) -> None:
        self._fault = self._fault or fault
        self._subscribed.set()
