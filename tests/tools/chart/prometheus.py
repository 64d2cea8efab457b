"""A real Prometheus on loopback, which scrapes one process as the chart's ServiceMonitor would."""

import contextlib
import json
from urllib.parse import urlencode

import yaml

from tests.support.processes import fetch, free_address
from trimtab.controller.testing.assets import tool_path
from trimtab.controller.testing.processes import Child


class Prometheus:
    def __init__(self, address):
        self._address = address

    async def api(self, path, **query):
        status, text = await fetch(self._address, f"/api/v1/{path}?{urlencode(query)}")
        assert status == 200, text
        return json.loads(text)["data"]

    async def query(self, expression):
        return (await self.api("query", query=expression))["result"]

    async def alerts(self, *states):
        """The labels of each alert in these states."""
        return [alert["labels"] for alert in (await self.api("alerts"))["alerts"] if alert["state"] in states]

    async def rules(self):
        return [rule for group in (await self.api("rules"))["groups"] for rule in group["rules"]]


@contextlib.contextmanager
def prometheus(folder, groups, target, path, labels):
    scrape = {"job_name": "pods", "metrics_path": path, "static_configs": [{"targets": [target], "labels": labels}]}
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "500ms"},
        "rule_files": ["rules.yaml"],
        "scrape_configs": [scrape],
    }
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": groups}))
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = free_address()
    child = Child(tool_path("prometheus"), ["--config.file=prometheus.yml", f"--web.listen-address={address}"], folder)
    try:
        yield Prometheus(address)
    except BaseException:
        print(child.output()[-3000:])
        raise
    finally:
        child.kill()
