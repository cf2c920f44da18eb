"""The same two handlers with no framework, under each kind of concurrency.

usage: plain.py asyncio|gevent|pool|celery
"""
import sys

ADDRESS = ("127.0.0.1", 8000)


def add_up(count):
    return sum(number * number for number in range(count))


def checkout():
    return add_up(300000)


def search():
    return add_up(100000)


def handle(path):
    return b"%d" % {"/checkout": checkout, "/search": search}[path]()


def wsgi(handler):
    def application(environ, start_response):
        start_response("200 OK", [])
        return [handler(environ["PATH_INFO"])]
    return application


def serve_through(handler):
    from wsgiref.simple_server import make_server
    make_server(*ADDRESS, wsgi(handler)).serve_forever()


def with_asyncio():
    import asyncio

    async def on_connection(reader, writer):
        request = await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + handle(request.split()[1].decode()))
        await writer.drain()
        writer.close()

    async def serve():
        await (await asyncio.start_server(on_connection, *ADDRESS)).serve_forever()

    asyncio.run(serve())


def with_gevent():
    from gevent.pywsgi import WSGIServer
    WSGIServer(ADDRESS, wsgi(handle), log=None).serve_forever()


def with_pool():
    import multiprocessing
    pool = multiprocessing.Pool(2)
    serve_through(lambda path: b"".join(pool.map(handle, [path] * 2, chunksize=1)))


def with_celery():
    import os
    from celery import Celery
    folders = {"data_folder_out": "/tmp/drafts", "data_folder_in": "/tmp/queue"}
    for folder in folders.values():
        os.mkdir(folder)
    app = Celery(broker="filesystem://")
    app.conf.broker_transport_options = {**folders, "polling_interval": 0.01}
    app.conf.worker_prefetch_multiplier = 0
    done, finished = os.pipe()

    @app.task(name="work")
    def work(path):
        os.write(finished, handle(path))

    def delegate(path):
        work.delay(path)
        # In one folder, the worker could take a message that is half written.
        for name in os.listdir("/tmp/drafts"):
            os.rename(f"/tmp/drafts/{name}", f"/tmp/queue/{name}")
        return os.read(done, 100)

    os.chdir("/tmp")
    if os.fork() == 0:
        serve_through(delegate)
    app.worker_main(["--quiet", "worker", "--pool=prefork", "--concurrency=2", "--without-gossip",
                     "--without-mingle", "--without-heartbeat"])


if __name__ == "__main__":
    globals()["with_" + sys.argv[1]]()
