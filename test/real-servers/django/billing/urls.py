from django.urls import include, path
from rest_framework import permissions, renderers, routers
from rest_framework.schemas import get_schema_view

from . import throttled, views

router = routers.SimpleRouter()
router.register("customers", views.CustomerViewSet)
router.register("invoices", views.InvoiceViewSet)
router.register("payments", views.PaymentViewSet)


def create_schema_view(patterns):
    return get_schema_view(
        title="Billing",
        version="1",
        public=True,
        patterns=patterns,
        permission_classes=[permissions.AllowAny],
        renderer_classes=[renderers.JSONOpenAPIRenderer],
    )


api_patterns = [path("api/", include(router.urls))]
urlpatterns = [
    *api_patterns,
    *throttled.urlpatterns,
    path("openapi.json", create_schema_view(api_patterns)),
    path("throttled.json", create_schema_view(throttled.urlpatterns)),
]
