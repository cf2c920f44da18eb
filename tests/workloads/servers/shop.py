"""A Django site in one file. Three quarters of its handlers' work is in `checkout`."""
import django.conf
import django.core.wsgi
from django.http import HttpResponse
from django.urls import path


def add_up(count):
    return sum(number * number for number in range(count))


def checkout(request):
    return HttpResponse(str(add_up(300000)))


def search(request):
    return HttpResponse(str(add_up(100000)))


urlpatterns = [path("checkout", checkout), path("search", search)]
django.conf.settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="unused")
application = django.core.wsgi.get_wsgi_application()
