"""The month-end metrics according to the ORM."""
from datetime import date

from django.db.models import Count, Sum
from django.db.models.functions import TruncMonth

from .models import Customer, Invoice, InvoiceLine, Payment


def sum_by_month(queryset, date_field, amount_field):
    groups = queryset.annotate(month=TruncMonth(date_field)).values_list("month", "currency")
    rows = groups.annotate(Sum(amount_field), Count("id")).order_by("month", "currency")
    return [[f"{month:%Y-%m}", currency, f"{total:.2f}", count] for month, currency, total, count in rows]


def sum_by_fields(queryset, fields, amount_field):
    rows = queryset.values_list(*fields).annotate(Sum(amount_field)).order_by(*fields)
    return [[*group, f"{total:.2f}"] for *group, total in rows]


def compute_metrics():
    issued = Invoice.objects.filter(status="issued")
    march = issued.filter(issue_date__range=(date(2026, 3, 1), date(2026, 3, 31)))
    issued_lines = InvoiceLine.objects.filter(invoice__status="issued")
    return {
        "rowCounts": [model.objects.count() for model in (Customer, Invoice, InvoiceLine, Payment)],
        "publicInvoiceCount": Invoice.objects.filter(is_public=True).count(),
        "revenueByMonth": sum_by_month(issued, "issue_date", "total"),
        "receiptsByMonth": sum_by_month(Payment.objects, "received_at", "amount"),
        "marchRevenueByCustomer": sum_by_fields(march, ["customer__name", "currency"], "total"),
        "revenueByProduct": sum_by_fields(issued_lines, ["product", "invoice__currency"], "amount"),
        "receiptsByCustomer": sum_by_fields(Payment.objects, ["invoice__customer__name", "currency"], "amount"),
    }
