"""Creates the same pseudo-random rows on every run."""
import random
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

from django.contrib.auth.models import User
from rest_framework.authtoken.models import Token

from .models import Customer, Invoice, InvoiceLine, Payment

CUSTOMER_COUNT = 120
INVOICE_COUNT = 330


def seed_database(token_key):
    generator = random.Random(1)
    Token.objects.create(user=User.objects.create(username="controller"), key=token_key)
    Customer.objects.bulk_create(
        Customer(id=number, name=f"Customer {number}", postcode=f"{number * 83:05}")
        for number in range(1, CUSTOMER_COUNT + 1)
    )
    invoices, lines, payments = [], [], []
    for invoice_id in range(1, INVOICE_COUNT + 1):
        amounts = [Decimal(generator.randint(100, 500_000)) / 100 for _ in range(generator.randint(1, 3))]
        invoice = Invoice(
            id=invoice_id,
            number=f"2026/{invoice_id:04}",
            customer_id=generator.randint(1, CUSTOMER_COUNT),
            status=generator.choices(["draft", "issued", "void"], [2, 7, 1])[0],
            currency=generator.choice(["EUR", "USD", "PLN"]),
            issue_date=date(2026, 1, 1) + timedelta(days=generator.randrange(120)),
            total=sum(amounts),
            is_public=invoice_id % 2 == 0,
        )
        invoices.append(invoice)
        for amount in amounts:
            product = generator.choice(["hosting", "support", "licence"])
            lines.append(InvoiceLine(invoice=invoice, product=product, quantity=generator.randint(1, 12), amount=amount))
        if invoice.status != "issued":
            continue
        for amount in amounts[: generator.randint(1, 3)]:
            # Within three hours of a month's end in UTC, where the month in Berlin can differ. Many instants are equal.
            month_end = datetime(2026, invoice.issue_date.month + 1, 1, tzinfo=timezone.utc)
            received_at = month_end + timedelta(minutes=30 * generator.randint(-6, 6))
            payments.append(Payment(invoice=invoice, currency=invoice.currency, amount=amount, received_at=received_at))
    Invoice.objects.bulk_create(invoices)
    InvoiceLine.objects.bulk_create(lines)
    Payment.objects.bulk_create(payments)
