"""What each kind of notifier is sent."""

import functools
import html
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

import msgspec

from monitor.alerts.board import Alert
from monitor.core.messages import counted, printable
from monitor.core.times import format_time
from monitor.notify.targets import Target

RESEND_EVERY = 60.0
# Alertmanager takes an alert to have ended if it hears nothing for this long.
_VALID_FOR = 4 * RESEND_EVERY
_NO_END = "0001-01-01T00:00:00Z"
# Slack advises at most 4,000 characters.
_SLACK_ROOM = 3500


def link_to(external_url: str | None, model: str) -> str | None:
    return external_url and f"{external_url.rstrip('/')}/?{urlencode({'model': model})}"


def labels_of(model: str, alert: Alert) -> dict[str, str]:
    """To Prometheus, an empty label is none."""
    labels = {"alertname": alert.name, "model": model, **alert.labels}
    return {name: value for name, value in labels.items() if value}


def _annotations(alert: Alert) -> dict[str, str]:
    own = "explanation" if "description" in alert.annotations else "description"
    return {"summary": alert.summary, own: alert.explanation, **alert.annotations}


def _fingerprint(labels: Mapping[str, str]) -> str:
    """As Prometheus makes it: FNV-1a over the sorted names and values."""
    data = b"".join(text.encode() + b"\xff" for pair in sorted(labels.items()) for text in pair)
    hashed = functools.reduce(
        lambda h, byte: (h ^ byte) * 0x100000001B3 % 2**64, data, 0xCBF29CE484222325
    )
    return f"{hashed:016x}"


def _posted(target: Target, model: str, alert: Alert, until: float | None) -> dict[str, Any]:
    ends = until if alert.ends is None else alert.ends
    return {
        "labels": labels_of(model, alert),
        "annotations": _annotations(alert),
        "startsAt": format_time(alert.starts),
        "endsAt": _NO_END if ends is None else format_time(ends),
        "generatorURL": link_to(target.external_url, model) or "",
    }


def for_alertmanager(
    target: Target, alerts: Iterable[tuple[str, Alert]], now: float, lead: float = 0
) -> bytes:
    """It goes by its own clock, to which an end that is `lead` ahead has not come yet."""

    def posted(model: str, alert: Alert) -> dict[str, Any]:
        ends = None if alert.ends is None else alert.ends - lead
        own = replace(alert, starts=alert.starts - lead, ends=ends)
        return _posted(target, model, own, now - lead + _VALID_FOR)

    return msgspec.json.encode([posted(*each) for each in alerts])


def _worst_first(alerts: Iterable[Alert]) -> list[Alert]:
    return sorted(
        alerts, key=lambda a: (math.inf if math.isnan(a.health) else a.health, a.member or "")
    )


def for_group(
    target: Target,
    model: str,
    news: Sequence[Alert],
    others: Sequence[Alert],
    reminds: bool = False,
) -> bytes:
    """One message on one rule: its alerts that are news, and those that go on firing."""
    if target.kind == "slack":
        return _for_slack(model, _worst_first(news), len(others), reminds)
    return _for_webhook(target, model, _worst_first([*news, *others]))


def _shared(maps: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {
        name: value for name, value in maps[0].items() if all(m.get(name) == value for m in maps)
    }


def _status(alert: Alert) -> str:
    return "firing" if alert.ends is None else "resolved"


def _for_webhook(target: Target, model: str, alerts: Sequence[Alert]) -> bytes:
    listed = [{"status": _status(alert), **_posted(target, model, alert, None)} for alert in alerts]
    for entry in listed:
        entry["fingerprint"] = _fingerprint(entry["labels"])
    group = {
        "alertname": alerts[0].name,
        "model": model,
        **({"state": "no_data"} if alerts[0].blind else {}),
    }
    pairs = (f"{name}={msgspec.json.encode(value).decode()}" for name, value in group.items())
    body = {
        "version": "4",
        "groupKey": f"{{}}:{{{', '.join(pairs)}}}",
        "truncatedAlerts": 0,
        "status": min(map(_status, alerts)),
        "receiver": target.name,
        "groupLabels": group,
        "commonLabels": _shared([entry["labels"] for entry in listed]),
        "commonAnnotations": _shared([entry["annotations"] for entry in listed]),
        "externalURL": target.external_url,
        "alerts": listed,
    }
    return msgspec.json.encode(body)


def _for_slack(model: str, alerts: Sequence[Alert], others: int, reminds: bool) -> bytes:
    states = ["NO DATA" if a.blind and a.ends is None else _status(a).upper() for a in alerts]
    parts = [f"[{' and '.join(dict.fromkeys(states))}] {alerts[0].name}, model {model}"]
    for shown, (state, alert) in enumerate(zip(states, alerts, strict=True)):
        text = f"{state}: " * (len(set(states)) > 1) + alert.explanation
        text = (
            f"Still firing since {format_time(round(alert.starts))}, when: {text}"
            if reminds
            else text
        )
        if shown and sum(map(len, parts)) + len(text) > _SLACK_ROOM:
            parts.append(f"... and {len(alerts) - shown:,} more.")
            break
        parts.append(text)
    parts += [f"{counted(others, 'other alert')} of this rule still firing."] * bool(others)
    parts += [f"{name}: {printable(value)}" for name, value in alerts[0].annotations.items()]
    # Classes and segment values are the users' text. None of it may format, link or ping.
    text = html.escape("\n\n".join(parts), quote=False)
    return msgspec.json.encode({"text": text, "mrkdwn": False, "unfurl_links": False})
