"""Each client as two functions: one sends a request and reads the answer, and one reads a watch to its end.

All but aiohttp speak HTTP/2. Each is imported only when it is chosen.
"""

import ssl


def with_aiohttp(ca, headers):
    import aiohttp

    session = aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=ca.decode()), limit=0),
        headers=headers,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
    )

    async def send(method, url, body):
        return await (await session.request(method, url, data=body)).read()

    async def watch(url, receive):
        async for chunk in (await session.get(url, raise_for_status=True)).content.iter_any():
            receive(chunk)

    return send, watch


def with_pyqwest(ca, headers):
    import pyqwest

    transport = pyqwest.HTTPTransport(tls_ca_cert=ca, http_version=pyqwest.HTTPVersion.HTTP2, enable_otel=False)
    client = pyqwest.Client(transport)

    async def send(method, url, body):
        return (await client.execute(method, url, headers=headers, content=body)).content

    async def watch(url, receive):
        async with client.stream("GET", url, headers=headers) as response:
            async for chunk in response.content:
                receive(chunk)

    return send, watch


def with_pyreqwest(ca, headers):
    from pyreqwest.client import ClientBuilder

    client = ClientBuilder().add_root_certificate_pem(ca).default_headers(headers).http2(True).build()

    async def send(method, url, body):
        request = client.request(method, url)
        return bytes(await (await (request.body_bytes(body) if body else request).build().send()).bytes())

    async def watch(url, receive):
        async with client.get(url).streamed_read_buffer_limit(0).build_streamed() as response:
            while (chunk := await response.body_reader.read_chunk()) is not None:
                receive(chunk)

    return send, watch


def with_pycurl(ca, headers):
    import pycurl

    transfers, idle = pycurl.AsyncCurlMulti(), []

    def new_handle():
        handle = pycurl.Curl()
        handle.setopt(pycurl.CAINFO_BLOB, ca)
        handle.setopt(pycurl.PIPEWAIT, 1)
        handle.setopt(pycurl.HTTPHEADER, [f"{name}: {value}" for name, value in headers.items()])
        return handle

    async def send(method, url, body):
        handle, chunks = idle.pop() if idle else new_handle(), []
        handle.setopt(pycurl.URL, url)
        handle.setopt(pycurl.CUSTOMREQUEST, method)
        handle.setopt(pycurl.WRITEFUNCTION, chunks.append)
        if body:
            handle.setopt(pycurl.POSTFIELDS, body)
        idle.append(await transfers.perform(handle))
        return b"".join(chunks)

    async def watch(url, receive):
        handle = new_handle()
        handle.setopt(pycurl.URL, url)
        handle.setopt(pycurl.WRITEFUNCTION, receive)
        await transfers.perform(handle)

    return send, watch


CLIENTS = {"aiohttp": with_aiohttp, "pyqwest": with_pyqwest, "pyreqwest": with_pyreqwest, "pycurl": with_pycurl}
