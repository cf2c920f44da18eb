"""The lab's application. Each role burns CPU in a function of its own, so a stack shows its source.

usage: gunicorn shop:application | shop.py customers | shop.py ROLE
"""
import http.client
import sys
import threading
import time


def price_basket():
    total = 0
    for item in range(150000):
        total = (total * 31 + item) % 65521
    return total


def render_page(total):
    return "".join(f"<li>{total + row}</li>" for row in range(15000))[:100].encode()


def application(environ, start_response):
    start_response("200 OK", [("Content-Type", "text/html")])
    return [render_page(price_basket())]


def customer():
    while True:
        connection = http.client.HTTPConnection("127.0.0.1", 8000)
        try:
            connection.request("GET", "/")
            connection.getresponse().read()
        except OSError:
            pass  # the server is still starting
        connection.close()
        time.sleep(0.15)


def spin():
    """Takes about a tenth of a core."""
    while True:
        until = time.thread_time() + 0.005
        while time.thread_time() < until:
            sum(range(1000))
        time.sleep(0.045)


def sidecar_work():
    spin()


def neighbour_work():
    spin()


def host_work():
    spin()


def app_work():
    spin()


if __name__ == "__main__":
    if sys.argv[1] == "customers":
        for _ in range(3):
            threading.Thread(target=customer, daemon=True).start()
        sidecar_work()
    globals()[f"{sys.argv[1]}_work"]()
