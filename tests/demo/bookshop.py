"""A small bookshop under steady load, and slower than it should be."""
import hashlib
import html
import json
import random
import re
import statistics
from decimal import Decimal

WORDS = "river night garden winter letter stone harbour silent glass orchard north lantern".split()
CATALOGUE = [{"isbn": f"978{number:010}", "title": " ".join(random.sample(WORDS, 3)).title(),
              "price": f"{random.uniform(4, 40):.2f}", "stars": random.choices(range(1, 6), k=20)}
             for number in range(3000)]


def find_book(isbn):
    # The culprit: it reads through the catalogue, where a dictionary would answer at once.
    for book in CATALOGUE:
        if book["isbn"] == isbn:
            return book
    raise KeyError(isbn)


def price_basket(basket):
    return sum(Decimal(find_book(isbn)["price"]) for isbn in basket)


def render_results(books):
    return json.dumps([{"title": html.escape(book["title"]), "price": book["price"]}
                       for book in books], indent=2)


def handle_checkout(request):
    return json.dumps({"total": str(price_basket(request["basket"]))})


def handle_search(request):
    pattern = re.compile(request["query"], re.IGNORECASE)
    return render_results([book for book in CATALOGUE[:600] if pattern.search(book["title"])])


def handle_ratings(request):
    return json.dumps([statistics.stdev(book["stars"]) for book in random.sample(CATALOGUE, 10)])


def handle_login(request):
    return hashlib.pbkdf2_hmac("sha256", request["password"].encode(), b"salt", 500).hex()


ROUTES = {"/checkout": handle_checkout, "/search": handle_search, "/ratings": handle_ratings,
          "/login": handle_login}


def next_request():
    return {"path": random.choice(list(ROUTES)), "query": random.choice(WORDS),
            "basket": [book["isbn"] for book in random.sample(CATALOGUE, 30)], "password": "secret"}


def serve():
    while True:
        request = next_request()
        ROUTES[request["path"]](request)


if __name__ == "__main__":
    serve()
