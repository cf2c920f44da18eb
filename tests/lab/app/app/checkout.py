"""A service that is slow while its CPU is idle: its workers queue for one lock, whose holder waits
for an answer."""
import socket
import threading

RATES_LOCK = threading.Lock()
rates, silent_server = socket.socketpair()
rates.settimeout(0.08)


def fetch_rate(currency):
    try:
        return float(rates.recv(64))
    except TimeoutError:
        return {"EUR": 0.92}[currency]


def convert(amount, currency):
    with RATES_LOCK:
        return amount * fetch_rate(currency)


def handle_checkout(order):
    return f"{convert(sum(order), 'EUR'):.2f}"


def serve():
    while True:
        handle_checkout([12.5, 30])


for number in range(3):
    threading.Thread(target=serve, name=f"worker-{number}").start()
print("serving", flush=True)
serve()
