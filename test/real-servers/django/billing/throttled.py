"""The customers behind the framework's own throttle. THROTTLE_RATE sets it, and the list has twice as many pages."""
import os

from django.urls import include, path
from rest_framework import pagination, routers, serializers, throttling, viewsets

from .models import Customer
from .seed import CUSTOMER_COUNT

RATE = os.environ.get("THROTTLE_RATE", "10/second")


class AccountThrottle(throttling.UserRateThrottle):
    rate = RATE


class AccountPagination(pagination.PageNumberPagination):
    page_size = CUSTOMER_COUNT // (2 * int(RATE.split("/")[0]))


class AccountSerializer(serializers.ModelSerializer):
    class Meta:
        model = Customer
        fields = ["id", "name"]


class AccountViewSet(viewsets.ReadOnlyModelViewSet):
    queryset = Customer.objects.order_by("id")
    serializer_class = AccountSerializer
    pagination_class = AccountPagination
    throttle_classes = [AccountThrottle]


router = routers.SimpleRouter()
router.register("accounts", AccountViewSet, basename="account")
urlpatterns = [path("throttled/", include(router.urls))]
