"""The HTTP routes."""

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from yarl import URL

from monitor.config.scalars import is_loopback
from monitor.service.pipelines import Pipelines

_PROBES = ("/-/healthy", "/-/ready")


def _is_local(url: str) -> bool:
    try:
        return is_loopback(URL(url).host or "")
    except ValueError:
        return False


@web.middleware
async def _local_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A web page can point its own name at 127.0.0.1, so listening there is not enough."""
    named = f"//{request.host}", *request.headers.getall("Origin", ())
    if request.path not in _PROBES and not all(map(_is_local, named)):
        raise web.HTTPForbidden(
            text="The Host and Origin must be localhost or a loopback address.\n"
        )
    return await handler(request)


def make_app(pipelines: Pipelines) -> web.Application:
    async def metrics(request: web.Request) -> web.Response:
        body = generate_latest(pipelines.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def report(request: web.Request) -> web.Response:
        body = msgspec.json.encode(pipelines.report())
        return web.Response(body=body, content_type="application/json")

    # The handlers share one thread with the counting, so any answer shows that it is alive.
    async def healthy(request: web.Request) -> web.Response:
        return web.Response(text="classifier-monitor is healthy.\n")

    async def ready(request: web.Request) -> web.Response:
        if not pipelines.ready:
            raise web.HTTPServiceUnavailable(text="classifier-monitor is reading its backlog.\n")
        return web.Response(text="classifier-monitor is ready.\n")

    async def index(request: web.Request) -> web.Response:
        routes = "\n".join(["/metrics", "/api/v1/report", *_PROBES])
        return web.Response(text=f"classifier-monitor serves:\n{routes}\n")

    app = web.Application(middlewares=[_local_only])
    app.add_routes([web.get("/metrics", metrics), web.get("/api/v1/report", report)])
    app.add_routes([web.get("/", index), *map(web.get, _PROBES, (healthy, ready))])
    return app
