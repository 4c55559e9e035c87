from rest_framework import pagination, permissions, serializers, viewsets

from .models import Customer, Invoice, InvoiceLine, Payment


class CustomerSerializer(serializers.HyperlinkedModelSerializer):
    class Meta:
        model = Customer
        fields = ["url", "id", "name", "postcode"]


class InvoiceLineSerializer(serializers.ModelSerializer):
    class Meta:
        model = InvoiceLine
        fields = ["product", "quantity", "amount"]


class InvoiceSerializer(serializers.HyperlinkedModelSerializer):
    lines = InvoiceLineSerializer(many=True)
    # The generated description declares both as strings.
    due_date = serializers.ReadOnlyField()
    line_count = serializers.SerializerMethodField()

    class Meta:
        model = Invoice
        fields = [
            "url", "id", "number", "customer", "status", "currency", "issue_date", "due_date", "total", "lines",
            "line_count",
        ]

    def get_line_count(self, invoice):
        return len(invoice.lines.all())


class PaymentSerializer(serializers.ModelSerializer):
    class Meta:
        model = Payment
        fields = "__all__"


class PaymentPagination(pagination.CursorPagination):
    ordering = "-received_at"
    page_size_query_param = "page_size"
    max_page_size = 250


class CustomerViewSet(viewsets.ReadOnlyModelViewSet):
    """The customers that are billed."""

    queryset = Customer.objects.order_by("id")
    serializer_class = CustomerSerializer
    pagination_class = pagination.LimitOffsetPagination


class InvoiceViewSet(viewsets.ReadOnlyModelViewSet):
    """Sales invoices. Anonymous callers see only the public ones."""

    queryset = Invoice.objects.order_by("id").prefetch_related("lines")
    serializer_class = InvoiceSerializer
    permission_classes = [permissions.IsAuthenticatedOrReadOnly]
    filterset_fields = {"status": ["exact", "in"], "currency": ["exact"], "issue_date": ["gte", "lte"]}

    def get_queryset(self):
        invoices = super().get_queryset()
        return invoices if self.request and self.request.user.is_authenticated else invoices.filter(is_public=True)


class PaymentViewSet(viewsets.ReadOnlyModelViewSet):
    """Payments received, newest first."""

    queryset = Payment.objects.all()
    serializer_class = PaymentSerializer
    pagination_class = PaymentPagination
    filterset_fields = {"invoice": ["exact"], "currency": ["exact"], "received_at": ["gte", "lte"]}
