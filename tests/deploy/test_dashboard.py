"""Grafana does not run here. Its types check the dashboard, and Prometheus runs the queries."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.asking import ask, free_address
from tests.deploy.shipped import COMPOSE, DASHBOARD, PANELS, docker, here, mounted
from tests.waiting import eventually

MODULES = Path(__file__).with_name("node_modules")
PANEL_TYPES = "@grafana/schema/dist/esm/raw/composable"
KINDS = {
    "stat": "Stat",
    "timeseries": "TimeSeries",
    "bargauge": "BarGauge",
    "state-timeline": "StateTimeline",
}
# JSON has no enums, so each of Grafana's stands for its values.
PLAIN = """
type Plain<T> = T extends string ? `${T}` : T extends number ? T
  : unknown extends T ? T : { [K in keyof T]: Plain<T[K]> };
"""


def type_errors(program, folder, dashboard):
    lines = ['import type { Dashboard, GraphFieldConfig } from "@grafana/schema";', PLAIN]
    for name in KINDS.values():
        module = f"{PANEL_TYPES}/{name.lower()}/panelcfg/x/{name}PanelCfg_types.gen"
        lines.append(f'import type {{ Options as {name} }} from "{module}";')
    typed = [("Dashboard", dashboard)]
    for panel in dashboard["panels"]:
        if panel["type"] != "row":
            typed.append((KINDS[panel["type"]], panel["options"]))
            typed.append(("GraphFieldConfig", panel["fieldConfig"]["defaults"].get("custom", {})))
    lines += [
        f"const c{n}: Plain<{kind}> = {json.dumps(value)};" for n, (kind, value) in enumerate(typed)
    ]
    (folder / "dashboard.ts").write_text("\n".join(lines))
    command = [
        program(MODULES / ".bin/tsc"),
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "dashboard.ts",
    ]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_it_passes_grafanas_own_types(program, tmp_path):
    (tmp_path / "node_modules").symlink_to(MODULES)
    assert type_errors(program, tmp_path, DASHBOARD) == ""
    for right, wrong in (
        ('"absolute"', '"absolut"'),
        ('"spanNulls"', '"spanNull"'),
        ('"basic"', '"basi"'),
    ):
        broken = json.loads(json.dumps(DASHBOARD).replace(right, wrong))
        assert wrong.strip('"') in type_errors(program, tmp_path, broken)


def test_panels_fill_their_rows_and_follow_the_variables():
    assert [v["name"] for v in DASHBOARD["templating"]["list"]] == ["datasource", "model", "window"]
    assert {panel["datasource"]["uid"] for panel in PANELS} == {"${datasource}"}
    for y in {panel["gridPos"]["y"] for panel in PANELS}:
        assert sum(panel["gridPos"]["w"] for panel in PANELS if panel["gridPos"]["y"] == y) == 24


@pytest.fixture
def stack(write, start, program, monkeypatch):
    """Compose's services but Grafana, as processes. Prometheus also scrapes an idle monitor."""
    monkeypatch.setenv("MONITOR_TOKEN", "s3")
    demo = start(*here(COMPOSE["services"]["monitor"]["command"]))
    idle = start(*here(json.loads(docker("CMD")[0])))
    prometheus, alertmanager = free_address(), free_address()
    config = mounted(
        "prometheus", COMPOSE["services"]["prometheus"]["command"][0].partition("=")[2]
    )
    shutil.copy(config.with_name("rules.yml"), ".")
    text = config.read_text()
    for there, local in {
        "monitor:19310": f'{demo.address()}", "{idle.address()}',
        "alertmanager:9093": alertmanager,
        f"/run/secrets/{COMPOSE['services']['prometheus']['secrets'][0]}": str(
            write("token", "s3")
        ),
    }.items():
        text = text.replace(there, local)
    routes = mounted("alertmanager", "/etc/alertmanager/alertmanager.yml")
    with contextlib.ExitStack() as running:
        for name, path, address, *more in (
            ("prometheus", write("p.yml", text), prometheus),
            ("prometheus-alertmanager", routes, alertmanager, "--cluster.listen-address="),
        ):
            storage = f"--storage.{'tsdb.' * (not more)}path={name}"
            command = [
                program(name),
                f"--config.file={path}",
                f"--web.listen-address={address}",
                storage,
            ]
            process = running.enter_context(
                subprocess.Popen([*command, *more], stderr=subprocess.DEVNULL)
            )
            running.callback(process.kill)
        yield prometheus, alertmanager


def test_the_stack_forwards_the_demos_alert_and_every_query_has_data(stack):
    prometheus, alertmanager = stack

    def query(text, model="shuttle", window="2k"):
        for name, value in {"$model": model, "$window": window, "$__rate_interval": "8s"}.items():
            text = text.replace(name, value)
        answer = ask(prometheus, f"/api/v1/query?{urlencode({'query': text})}").json()
        return answer["data"]["result"]

    def forwarded():
        alerts = (alert["labels"] for alert in ask(alertmanager, "/api/v2/alerts").json())
        return next((labels for labels in alerts if labels.get("alert") == "RecallDropped"), None)

    labels = eventually(forwarded, 55)
    assert (labels["model"], labels["severity"]) == ("shuttle", "page")
    for variable in DASHBOARD["templating"]["list"][1:]:
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        assert {row["metric"][label] for row in query(series)} & {"shuttle", "2k"}
    for panel in PANELS:
        for target in panel["targets"]:
            rows = eventually(lambda target=target: query(target["expr"]), 10)
            assert all(row["value"][1] != "NaN" for row in rows), target
            assert {*re.findall(r"{{(\w+)}}", target["legendFormat"])} == {*rows[0]["metric"]}
            if re.search("precision|recall|fbeta|_ratio|delay|last_record", target["expr"]):
                undefined = [row["value"][1] for row in query(target["expr"], "fraud", "1h")]
                assert undefined == (["NaN"] if panel["title"] == "Now" else []), target
