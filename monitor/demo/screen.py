"""What the demo shows."""

from collections import deque
from dataclasses import dataclass, field

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.text import Text

from monitor.config.scalars import Address
from monitor.core.report import Report
from monitor.core.text import ratio, window_table
from monitor.demo.scraper import QUERY
from monitor.demo.shuttle import CYCLE, FAULT, RATE, SENSOR

_WINDOW = "2k"
_BARS = " ▁▂▃▄▅▆▇█"
_CHART_WIDTH, _CHART_HEIGHT = 68, 5
_COLOURS = {"ok": "green", "pending": "yellow", "firing": "red", "no_data": "bright_black"}


@dataclass
class Screen:
    """Remembers the latest report, and the recall that led up to it."""

    service: Address
    prometheus: Address | None
    report: Report = field(default_factory=dict)
    second: int = 0
    scraped: float | None = None
    history: deque[tuple[float, str]] = field(default_factory=lambda: deque(maxlen=_CHART_WIDTH))

    def update(self, report: Report, second: int, scraped: float | None) -> None:
        self.report, self.second, self.scraped = report, second, scraped
        self.history.append((report["windows"][_WINDOW]["recall"] or 0, self._alert["state"]))

    @property
    def _alert(self) -> Report:
        alert: Report = self.report["alerts"][0]
        return alert

    def _input(self) -> Text:
        if self.second in FAULT:
            left = FAULT.stop - self.second
            fault = f"FAULT: an upstream bug sends 0 for sensor {SENSOR} (fixed in {left}s)"
            return Text(fault, "bold red")
        wait = (FAULT.start - self.second) % CYCLE
        return Text(f"Sensors are healthy ({SENSOR} breaks in {wait}s)", "green")

    def _scrape(self) -> str:
        if self.prometheus is None:
            return "Prometheus is not installed. With it on the PATH, the demo starts one."
        seen = "is starting" if self.scraped is None else f"sees {QUERY} {ratio(self.scraped)}"
        return f"Prometheus, {self.prometheus}, {seen}"

    def _chart(self) -> Text:
        chart = Text(no_wrap=True)
        for row in reversed(range(_CHART_HEIGHT)):
            chart.append(f"{(row + 1) / _CHART_HEIGHT:.1f} ┤", "bright_black")
            for recall, state in self.history:
                eighths = round((recall * _CHART_HEIGHT - row) * 8)
                chart.append(_BARS[min(max(eighths, 0), 8)], _COLOURS[state])
            chart.append("\n" * (row > 0))
        return chart

    def picture(self) -> RenderableType:
        """For a terminal."""
        alert = self._alert
        state = alert["state"].upper(), f"bold reverse {_COLOURS[alert['state']]}"
        changes = ", ".join(
            f"{c['state']} {c['time'][11:19]}" for c in self.report["timeline"][-3:]
        )
        body = Group(
            Text(f"A River model flags anomalies in shuttle sensor data, {RATE:,} times a second."),
            self._input(),
            Text("\nRecall over the last 2,000 outcomes", "bold"),
            self._chart(),
            Text(f"\n{window_table(self.report)}\n", no_wrap=True),
            Text.assemble(state, f" {alert['name']}: {alert['condition']}"),
            Text(changes and f"{changes} (UTC)", "bright_black"),
            Text(f"Gauges at http://{self.service}/metrics"),
            Text(self._scrape()),
        )
        return Panel(body, title="classifier-monitor demo", subtitle="Ctrl-C to stop", width=80)

    def line(self) -> str:
        """For a pipe or a log."""
        window = self.report["windows"][_WINDOW]
        figures = (f"{name} {ratio(window[name])}" for name in ("recall", "precision", "accuracy"))
        scraped = "" if self.scraped is None else f" | Prometheus sees {ratio(self.scraped)}"
        alert = f"{self._alert['name']} {self._alert['state']}"
        return f"{', '.join(figures)} | {alert} | {self._input().plain}{scraped}"
